package toolcall

import (
	"reflect"
	"testing"

	"cli-bridge/lanes/internal/wire"
)

func TestNew_MapsInputKeysToFields(t *testing.T) {
	const patch = `*** Begin Patch\n*** Add File: a.go\n+*** Add File: no\n*** Update File: b c.go\n*** Move to: d.go\n*** Delete File: e.go\n*** End Patch`
	patchPaths := []string{"a.go", "b c.go", "d.go", "e.go"}
	for input, expected := range map[string]Call{
		`{"command":"ls","description":"List","dir_path":"sub"}`: {Command: "ls"},
		`"{\"cmd\":\"ls\"}"`:                                     {Command: "ls"},
		`{"filePath":"a.go","content":"x"}`:                      {Paths: []string{"a.go"}},
		`{"command":"view","path":"a.go"}`:                       {Paths: []string{"a.go"}},
		`{"target_directory":"sub"}`:                             {Paths: []string{"sub"}},
		`{"pattern":"TODO","path":"sub"}`:                        {Argument: "TODO", Paths: []string{"sub"}},
		`{"url":"http://localhost/","prompt":"Summarize"}`:       {Argument: "http://localhost/"},
		`{"command":"/review","prompt":"Do","description":"Go"}`: {Argument: "Go"},
		`{"patchText":"` + patch + `"}`:                          {Paths: patchPaths},
		`"` + patch + `"`:                                        {Paths: patchPaths},
		`"free text"`:                                            {Argument: "free text"},
		`{"pid":7}`:                                              {Argument: `{"pid":7}`},
		`{}`:                                                     {},
		`null`:                                                   {},
	} {
		if actual := New("", "", wire.Decode[any]([]byte(input))); !reflect.DeepEqual(actual, expected) {
			t.Errorf("New(%s) = %+v, expected %+v", input, actual, expected)
		}
	}
}

func TestExtractText_JoinsTextBlocks(t *testing.T) {
	const content = `[{"type":"text","text":"a"},{"type":"image"},{"type":"content","content":{"type":"text","text":"b"}}]`
	if actual := ExtractText(wire.Decode[any]([]byte(content))); actual != "a\nb" {
		t.Errorf("ExtractText = %q, expected %q", actual, "a\nb")
	}
}

func TestUnwrapShell_ReturnsScript(t *testing.T) {
	for commandLine, expected := range map[string]string{
		`/bin/bash -lc 'echo "$A" '"'a b'; ls"`:      `echo "$A" 'a b'; ls`,
		`/bin/zsh -lc ls`:                            `ls`,
		`sh -c "printf \"a\\n\" \$B \d"`:             `printf "a\n" $B \d`,
		`bash -c 'it'\''s'`:                          `it's`,
		`'C:\bin\pwsh.exe' -NoProfile -Command 'ls'`: `ls`,
		`bash -c 'echo $0' name`:                     `bash -c 'echo $0' name`,
		`python -c 'pass'`:                           `python -c 'pass'`,
		`bash -c 'unclosed`:                          `bash -c 'unclosed`,
	} {
		if actual := UnwrapShell(commandLine); actual != expected {
			t.Errorf("UnwrapShell(%s) = %s, expected %s", commandLine, actual, expected)
		}
	}
}
