package supervisor

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestBypassBatchFile_NeverPassesPromptToCmd(t *testing.T) {
	const prompt = `say "hi" & del *`
	const npm = "@ECHO off\r\nIF EXIST \"%dp0%\\node.exe\" (\r\n  SET \"_prog=%dp0%\\node.exe\"\r\n) ELSE (\r\n  SET \"_prog=node\"\r\n)\r\n" +
		`endLocal & goto #_undefined_# 2>NUL || title %COMSPEC% & "%_prog%" --no-warnings "%dp0%\node_modules\a b\cli.js" %*` + "\r\n"
	dir := t.TempDir()
	shim := filepath.Join(dir, "lane.CMD")
	if err := os.WriteFile(filepath.Join(dir, "node.exe"), nil, 0o700); err != nil {
		t.Fatal(err)
	}
	for text, expected := range map[string]string{
		npm: "/node.exe|--no-warnings|/node_modules/a b/cli.js|" + prompt,
		`"%dp0%\node_modules\lane\lane.exe"   %*`:                                                "/node_modules/lane/lane.exe|" + prompt,
		"@IF EXIST \"%~dp0\\node.exe\" (\n  \"%~dp0\\node.exe\"  \"%~dp0\\x\\..\\cli.js\" %*\n)": "/node.exe|/cli.js|" + prompt,
		strings.ReplaceAll(npm, "=node", "=python"):                                              "refused",
		`"%NODE_EXE%" "%CLI_JS%" %*`:                                                             "refused",
		`"%~dp0\other.cmd" %*`:                                                                   "refused",
		"echo %1":                                                                                "refused",
	} {
		if err := os.WriteFile(shim, []byte(text), 0o700); err != nil {
			t.Fatal(err)
		}
		cmd, err := bypassBatchFile(Command{Path: shim, Args: []string{shim, prompt}})
		actual := filepath.ToSlash(strings.ReplaceAll(strings.Join(cmd.Args, "|"), dir, ""))
		if err != nil {
			actual = "refused"
		}
		if actual != expected || cmd.Path != cmd.Args[0] {
			t.Errorf("%q: actual %s, %v; expected %s", text, actual, err, expected)
		}
		if _, err := bypassBatchFile(Command{Path: shim, Args: []string{shim, "--plain", "two words"}}); err != nil {
			t.Errorf("%q: %v", text, err)
		}
	}
}
