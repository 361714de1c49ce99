package effect

import (
	"reflect"
	"strings"
	"testing"
)

// A field that is encoded when empty would change the keys in existing journals, and resumed runs would repeat
// their calls.
func TestRequest_OmitsEmptyFields(t *testing.T) {
	var visit func(reflect.Type)
	visit = func(kind reflect.Type) {
		switch kind.Kind() {
		case reflect.Pointer, reflect.Slice:
			visit(kind.Elem())
		case reflect.Struct:
			for field := range kind.Fields() {
				if !field.Anonymous && !strings.HasSuffix(field.Tag.Get("cbor"), ",omitempty") {
					t.Errorf(`%s.%s needs omitempty in its cbor tag`, kind, field.Name)
				}
				visit(field.Type)
			}
		}
	}
	visit(reflect.TypeFor[Request]())
}
