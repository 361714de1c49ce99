package supervisor

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// bypassBatchFile returns a command that is safe to start on Windows. cmd.exe interprets the arguments
// of a batch file as commands, and no quoting prevents that. So a shim of npm, pnpm or yarn is
// replaced with its target, and any other batch file is rejected if an argument contains a
// metacharacter.
func bypassBatchFile(cmd Command) (Command, error) {
	if extension := strings.ToLower(filepath.Ext(cmd.Path)); extension != ".cmd" && extension != ".bat" {
		return cmd, nil
	}
	text, err := os.ReadFile(cmd.Path)
	if err != nil {
		return cmd, err
	}
	if argv := parseShimTarget(string(text), filepath.Dir(cmd.Path)); argv != nil {
		cmd.Path, cmd.Args = argv[0], append(argv, cmd.Args[1:]...)
		return cmd, nil
	}
	for _, arg := range cmd.Args[1:] {
		if strings.ContainsAny(arg, "\"%!^&|<>()\r\n") {
			return cmd, fmt.Errorf("cmd.exe could execute part of the argument %.60q of this batch file as a command; specify the executable that the batch file starts instead", arg)
		}
	}
	return cmd, nil
}

// parseShimTarget returns the command to which the shim text, located in dir, forwards its arguments,
// or nil. That is either an executable, or node with optional flags and a script.
func parseShimTarget(text, dir string) []string {
	head, _, passesArguments := strings.Cut(text, "%*")
	line := head[strings.LastIndexAny(head, "\n&")+1:]
	var argv []string
	for i, part := range strings.Split(strings.TrimLeft(line, " \t@"), `"`) {
		if isQuoted := i%2 == 1; isQuoted {
			argv = append(argv, part)
		} else {
			argv = append(argv, strings.Fields(part)...)
		}
	}
	if !passesArguments || argv == nil {
		return nil
	}
	last := len(argv) - 1
	relative, isInShimDir := strings.CutPrefix(strings.Replace(argv[last], "%~dp0", "%dp0%", 1), "%dp0%")
	argv[last] = filepath.Join(dir, strings.ReplaceAll(relative, `\`, "/"))
	isNode := argv[0] == "node" || strings.HasSuffix(argv[0], `\node.exe`) || argv[0] == "%_prog%" && strings.Contains(head, `"_prog=node"`)
	switch {
	case !isInShimDir || strings.Contains(relative, "%"):
		return nil
	case last == 0 && strings.EqualFold(filepath.Ext(relative), ".exe"):
		return argv
	case last == 0 || !isNode || slices.ContainsFunc(argv[1:last], func(flag string) bool { return strings.Contains(flag, "%") }):
		return nil
	}
	for _, node := range []string{filepath.Join(dir, "node.exe"), "node"} {
		if path, err := exec.LookPath(node); err == nil && strings.EqualFold(filepath.Ext(path), ".exe") {
			return append([]string{path}, argv[1:]...)
		}
	}
	return nil
}
