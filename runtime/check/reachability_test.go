package check

import (
	"errors"
	"testing"

	"cli-bridge/builtins/effect"
)

func TestMayCallBuiltin_FollowsLoadsAndCalls(t *testing.T) {
	t.Parallel()
	newProgram := func(source string) effect.Program {
		return effect.Program{Main: "/main.star", Sources: map[string]string{
			"/main.star": source,
			"/lib.star":  "def reads(get = inbox):\n    return get()\ndef formats():\n    return formats\n",
		}}
	}
	loadCallee := func(name string) (effect.Program, error) {
		source, exists := map[string]string{"reader": "def main():\n    inbox()", "loop": "def main():\n    call('loop')"}[name]
		if !exists {
			return effect.Program{}, errors.New("not found")
		}
		return newProgram(source), nil
	}
	for source, expected := range map[string]bool{
		"def main():\n    return 'inbox'":                                   false,
		"def unused():\n    inbox()\ndef main():\n    pass":                 false,
		"load('lib.star', 'formats', 'reads')\ndef main():\n    formats()":  false,
		"load('lib.star', read = 'reads')\ndef main():\n    parallel(read)": true,
		"def main():\n    call('loop')":                                     false,
		"def main():\n    call('reader')":                                   true,
		"def main():\n    call('missing')":                                  true,
		"def main(name):\n    call(name)":                                   true,
	} {
		if actual := MayCallBuiltin(newProgram(source), "inbox", loadCallee); actual != expected {
			t.Errorf("MayCallBuiltin = %t for:\n%s", actual, source)
		}
	}
}
