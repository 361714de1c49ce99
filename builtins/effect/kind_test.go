package effect

import (
	"reflect"
	"testing"
)

func TestKind_NamesEveryRequestUniquely(t *testing.T) {
	t.Parallel()
	fieldByName := map[string]string{"": "a request without a field"}
	for field := range reflect.TypeFor[Request]().Fields() {
		var request Request
		reflect.ValueOf(&request).Elem().FieldByIndex(field.Index).Set(reflect.New(field.Type.Elem()))
		name := request.Kind().Name
		if other, isTaken := fieldByName[name]; isTaken {
			t.Errorf("%s has the kind %q, as does %s", field.Name, name, other)
		}
		fieldByName[name] = field.Name
	}
}
