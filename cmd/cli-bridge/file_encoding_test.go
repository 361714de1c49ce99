package main

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

// fileEncodings are the ways in which editors and shells encode the same text.
var fileEncodings = map[string]func(string) string{
	"plain":            func(text string) string { return text },
	"byte-order mark":  func(text string) string { return "\ufeff" + text },
	"CRLF":             strings.NewReplacer("\n", "\r\n").Replace,
	"tabs":             strings.NewReplacer("    ", "\t").Replace,
	"no final newline": func(text string) string { return strings.TrimSuffix(text, "\n") },
	"mixed line ends": func(text string) string {
		lines := strings.SplitAfter(text, "\n")
		for i := 0; i < len(lines); i += 2 {
			lines[i] = strings.Replace(lines[i], "\n", "\r\n", 1)
		}
		return strings.Join(lines, "")
	},
	"UTF-16": func(text string) string {
		encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
		return encoded
	},
}

const (
	sampleConfig = "{\n    // Mine.\n    \"worktree\": {\"setup\": \"echo café\"},\n}\n"
	sampleLanes  = "[\n    /* Mine. */\n    {\"key\": \"mine\", \"bin\": \"cat\", \"ask\": [], \"family\": \"acme\"},\n]\n"
	sampleScript = `def main(patch):
    said = ask("""one
two""", lane = "mine").text
    diff = changes(patch = patch)
    return [said, setting("worktree.setup"), diff.stat, [file.path + " " + file.status for file in diff.files]]
`
	samplePatch = `diff --git a/old.txt b/old.txt
index 1111111..2222222 100644
--- a/old.txt
+++ b/old.txt
@@ -1,2 +1,2 @@
 same
-before
+after
diff --git a/new.txt b/new.txt
new file mode 100644
--- /dev/null
+++ b/new.txt
@@ -0,0 +1 @@
+hello
`
)

func TestInputFiles_AcceptCommonEncodings(t *testing.T) {
	t.Parallel()
	for name, encode := range fileEncodings {
		t.Run(name, func(t *testing.T) {
			env := newTestEnv(t)
			env.vars = append(env.vars, "CLI_BRIDGE_LANES_FILE="+env.resolvePath("lanes.json"))
			env.writeFile("lanes.json", encode(sampleLanes))
			env.writeFile("home/.config/cli-bridge/config.json", encode(sampleConfig))
			env.writeFile("repo/s.star", encode(sampleScript))
			env.writeFile("repo/p.patch", encode(samplePatch))
			assertMatches(t, env.runShell("cli-bridge run s.star - --json < p.patch"),
				`"result":\["one\\ntwo","echo café","2 files changed, \+2 -1",\["old.txt modified","new.txt added"\]\]`)
		})
	}
}

func TestInputFiles_RejectCorruptContent(t *testing.T) {
	t.Parallel()
	env := newTestEnv(t)
	for script, expected := range map[string]string{
		"":                             `s\.star is empty`,
		"x = 1\n\x00fail('dropped')\n": `s\.star:2: unexpected NUL`,
	} {
		env.writeFile("repo/s.star", script)
		assertMatches(t, env.runCommand(1, "run", "s.star"), expected)
	}
	for patch, expected := range map[string]string{
		strings.Replace(samplePatch, "new file", "new\u00a0file", 1):         `the header of new.txt is truncated`,
		"\x1b[1m" + strings.ReplaceAll(samplePatch, "\n", "\x1b[m\n\x1b[1m"): `git diff --no-color`,
	} {
		assertMatches(t, env.runCommand(1, "review-diff", "--diff", patch), expected)
	}
}
