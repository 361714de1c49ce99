package lanetest

import (
	"net"
	"testing"
)

func TestIsolate_LeavesOnlyLoopback(t *testing.T) {
	t.Parallel()
	if !Isolate(t) {
		return
	}
	addresses, err := net.InterfaceAddrs()
	requireNoError(t, err)
	if len(addresses) == 0 {
		t.Error("loopback is down")
	}
	for _, address := range addresses {
		if !address.(*net.IPNet).IP.IsLoopback() {
			t.Errorf("the namespace has the address %v", address)
		}
	}
}

func TestNarrowRunPattern(t *testing.T) {
	for _, c := range []struct{ pattern, name, expected string }{
		{"", "TestA", "^TestA$"},
		{"A|B", "TestA", "^TestA$"},
		{"Test/x/y", "TestA", "^TestA$/x/y"},
		{"A/x|B/y|Test/z", "TestA", "^TestA$/x|^TestA$/z"},
		{"A/x|Test", "TestA", "^TestA$"},
		{"(A|B)/(x|[/(])", "TestA", "^TestA$/(x|[/(])"},
		{"A/b c/d", "TestA/b_c.1", `^TestA$/^b_c\.1$/d`},
	} {
		if actual := narrowRunPattern(c.pattern, c.name); actual != c.expected {
			t.Errorf("narrowRunPattern(%q, %q) = %q, expected %q", c.pattern, c.name, actual, c.expected)
		}
	}
}
