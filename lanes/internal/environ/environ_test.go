package environ

import (
	"path/filepath"
	"slices"
	"testing"
)

func TestSet_ReplacesOnlyThatName(t *testing.T) {
	env := Unset(Set([]string{"A=1", "AB=2", "C=3"}, "A", "x=y"), "C")
	if !slices.Equal(env, []string{"AB=2", "A=x=y"}) || Get(env, "A") != "x=y" || Get(env, "C") != "" {
		t.Errorf("env = %q, expected AB=2 and A=x=y", env)
	}
}

func TestResolvePath_PrefersVariable(t *testing.T) {
	for variable, expected := range map[string]string{"APP_HOME": "/app/file", "UNSET": "/home/.app/file"} {
		if actual := filepath.ToSlash(ResolvePath([]string{"HOME=/home", "APP_HOME=/app"}, variable, ".app", "file")); actual != expected {
			t.Errorf("ResolvePath with %s = %q, expected %q", variable, actual, expected)
		}
	}
}
