package wire

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	"cli-bridge/lanes"
	"cli-bridge/lanes/internal/calltest"
)

func TestLineWriter_JoinsFragments(t *testing.T) {
	var actual []string
	writer := &LineWriter{OnLine: func(line []byte) { actual = append(actual, string(line)) }}
	for _, fragment := range []string{"o", "ne\n\ntw", "o\nthree"} {
		fmt.Fprint(writer, fragment)
	}
	writer.Flush()
	if expected := []string{"one", "two", "three"}; !slices.Equal(actual, expected) {
		t.Errorf("lines = %q, expected %q", actual, expected)
	}
}

func TestReadEventLog_SelectsByType(t *testing.T) {
	path := calltest.WriteFile(t, t.TempDir(), "log", `{"type":"a","n":1}`+"\n"+`{"type":"b","text":"a","n":2}`+"\n"+`{"type":"a","n":4}`+"\n")
	sum := 0
	ReadEventLog(path, "a", func(event struct{ N int }) { sum += event.N })
	if sum != 5 {
		t.Errorf("sum = %d, expected 5", sum)
	}
}

func TestFindPrimaryModel_BreaksTiesByName(t *testing.T) {
	if actual := FindPrimaryModel(map[string]TokenCounts{"a": {1, 1}, "b": {5, 1}, "c": {1, 5}}); actual != "b" {
		t.Errorf("FindPrimaryModel = %q, expected b", actual)
	}
}

func TestEndpoint_ClassifiesStatus(t *testing.T) {
	spec := lanes.NewSpec("server")
	for status, expected := range map[int]lanes.Kind{401: lanes.Auth, 404: lanes.Missing, 429: lanes.Limit, 500: lanes.Failed} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) }))
		if failure := (Endpoint{Spec: &spec, URL: server.URL}).Fetch(t.Context(), nil, nil); failure == nil || failure.Kind != expected {
			t.Errorf("status %d: failure = %#v, expected the kind %s", status, failure, expected)
		}
		server.Close()
	}
}
