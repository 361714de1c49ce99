package gate

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"cli-bridge/runtime/sandbox"
)

type faultKind int

const (
	faultTimeout faultKind = iota
	faultDenied
	faultMissingCommand
	faultNotExecutable
	faultMissingIgnoredFile
	faultPortInUse
	faultDiskFull
	faultDeniedUnknownPath
)

// fault is evidence that a command failed because of its environment.
type fault struct {
	kind    faultKind
	subject string // the program, path or variable, if known
	denial  sandbox.Denial
	reason  string // the cause and the fix
}

// The exit codes of a shell that cannot start a program.
const (
	codeNotExecutable = 126
	codeNotFound      = 127
)

// finalLineCount is the number of lines at the end of the output that are searched for a launcher's error.
const finalLineCount = 12

func compileOnce(alternatives ...string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("(?m)" + strings.Join(alternatives, "|")) })
}

var (
	// Each alternative has one group, for the program's name.
	notFoundPattern = compileOnce(
		`^\S+: (?:line )?\d+: (?:exec: )?(\S+): (?:command )?not found`, // dash, bash
		`^\S+: (\S+): (?:command )?not found`,                           // the same with no line number
		`[Cc]ommand not found: (\S+)`,                                   // zsh, Poetry
		`^(?:g?make(?:\[\d+\])?|(?:/usr/bin/)?env): ['‘]?([^\s'’:]+)['’]?: No such file or directory`,
		`exec: "([^"]+)": (?:executable file not found|stat .*no such file)`, // Go, and this program
		`^\S*python[\d.]*(?:\.exe)?: No module named (\S+)`,                  // python -m
		`^\S*sh: \d+: (?:cannot|Can't) open (\S+?)(?::|$)`,                   // dash, for a script
		`^\S*python[\d.]*(?:\.exe)?: can't open file '([^']+)'`,
		"no such (?:sub)?command: `([^`]+)`", // cargo
		"Failed to spawn: `([^`]+)`",         // uv
		`Command "([^"]+)" not found`,        // pnpm, yarn
		"linker `([^`]+)` not found",         // rustc
		`No rule to make target [\x60'‘]([^'’]+)['’]\.  Stop`,
		`Missing script: "?([^\s"]+)`, // npm, pnpm
		`Could not read (package\.json)`,
		`(?:pytest|py\.test|__main__\.py): error: unrecognized arguments: (--[\w-]+)`, // a plugin is missing
		`(JAVA_HOME) (?:environment variable is not defined correctly|is set to an invalid directory)`,
		`child_exception_type\(.*\nFileNotFoundError: .*'([^']+)'`, // Python's subprocess
		`\bspawn(?:Sync)? (\S+) ENOENT`,                            // Node
	)
	// These apply only together with the matching exit code.
	noSuchFilePattern    = compileOnce(`(\S+): No such file or directory`)
	notExecutablePattern = compileOnce(`([^\s"]+)"?: [Pp]ermission denied`)

	missingFilePattern = compileOnce(`(?i)no such file|not found|ENOENT|cannot (?:find|open)|could not (?:find|open|load|read)|does not exist`)
	portInUsePattern   = compileOnce(`(?i)address already in use|EADDRINUSE|AddrInUse|port is already allocated|port \d+ is (?:already )?in use`)
	diskFullPattern    = compileOnce(`(?i)no space left on device|disk quota exceeded`)
	// deniedPattern matches a system error whose path is relative to an unknown directory, or is not given.
	deniedPattern        = compileOnce(`cannot (?:touch|create|remove|open).*: Permission denied$`, `unable to open database file|attempt to write a readonly database`)
	unsetVariablePattern = compileOnce(`(?i)KeyError|not (?:set|defined|found|present)|missing|required|undefined|unbound|must be|NotPresent`)
	variablePattern      = compileOnce(`\b[A-Z][A-Z0-9_]*\b`)
)

// ShowsPortConflict reports whether output contains an error about a port that is already in use.
func ShowsPortConflict(output string) bool { return portInUsePattern().MatchString(output) }

// findFault returns the most specific fault in the output of a failed attempt, or nil.
func findFault(attempt Attempt) *fault {
	output := attempt.Command.Output
	switch {
	case attempt.Command.TimedOut:
		return &fault{kind: faultTimeout, reason: "the test command times out even without the patch; raise dod_timeout_s, or timeout_s in a script"}
	case attempt.Denial != nil:
		return &fault{kind: faultDenied, denial: *attempt.Denial, reason: attempt.Denial.FormatHint()}
	case isAnyMentioned(attempt.Excluded, output): // the command would fail in the same way after an apply
		return nil
	}
	if detected := cmp.Or(findMissingIgnoredFile(attempt), findMissingVariable(attempt), findLaunchFault(attempt)); detected != nil {
		return detected
	}
	switch {
	case ShowsPortConflict(output):
		return &fault{kind: faultPortInUse, reason: "the test command fails even without the patch, because a port is already in use; stop the process that is listening on it"}
	case diskFullPattern().MatchString(output):
		return &fault{kind: faultDiskFull, reason: "the test command ran out of disk space; free space, for example with cli-bridge runs prune"}
	case attempt.IsSandboxed && deniedPattern().MatchString(output):
		return &fault{kind: faultDeniedUnknownPath, reason: fmt.Sprintf("the test command fails with %q even without the patch, possibly because of the sandbox; "+
			"if it writes outside the project, add that directory to the setting sandbox_writable (CLI_BRIDGE_SANDBOX_WRITABLE)", deniedPattern().FindString(output))}
	}
	return nil
}

// isAnyMentioned reports whether output mentions one of paths that is not a dependency.
func isAnyMentioned(paths []string, output string) bool {
	return slices.ContainsFunc(paths, func(file string) bool { return !isDependencyPath(file) && mentionsPath(output, file) })
}

// mentionsPath reports whether text contains the last two elements of the path file.
func mentionsPath(text, file string) bool {
	elements := strings.Split(file, "/")
	suffix := strings.Join(elements[max(0, len(elements)-2):], "/")
	return regexp.MustCompile(`(?:^|[^\w.-])` + regexp.QuoteMeta(strings.ToValidUTF8(suffix, "")) + `(?:$|[^\w.-])`).MatchString(text)
}

func isDependencyPath(file string) bool {
	return strings.Contains(file, "node_modules/") || strings.Contains(file, "venv/") || strings.Contains(file, "vendor/")
}

// findMissingIgnoredFile returns a fault if the output reports a path of attempt.OmittedPaths as missing, or
// nil.
func findMissingIgnoredFile(attempt Attempt) *fault {
	for line := range strings.Lines(attempt.Command.Output) {
		for _, file := range attempt.OmittedPaths {
			name := path.Base(file)
			// Require a slash or an extension, because a bare directory name such as target is a common word.
			if !strings.Contains(line, name+"/") && (!strings.Contains(name, ".") || !strings.Contains(line, name)) {
				continue
			}
			if missingFilePattern().MatchString(line) && mentionsPath(line, name) {
				return &fault{kind: faultMissingIgnoredFile, subject: file, reason: fmt.Sprintf(
					"the test command needs %s, which is ignored by git and not copied into worktrees; add it to .worktreeinclude in the checkout's root", file)}
			}
		}
	}
	return nil
}

// findMissingVariable returns a fault if the output reports an unset variable that only an omitted .env
// file defines, or nil.
func findMissingVariable(attempt Attempt) *fault {
	for line := range strings.Lines(attempt.Command.Output) {
		if len(attempt.OmittedVariables) == 0 || !unsetVariablePattern().MatchString(line) {
			continue
		}
		for _, name := range variablePattern().FindAllString(line, -1) {
			if file := attempt.OmittedVariables[name]; file != "" {
				return &fault{kind: faultMissingIgnoredFile, subject: name, reason: fmt.Sprintf(
					"the test command needs the variable %s from %s, which is not copied into worktrees; add that file to .worktreeinclude in the checkout's root", name, file)}
			}
		}
	}
	return nil
}

// findLaunchFault returns a fault if the output shows that a program is missing or not executable, or nil.
func findLaunchFault(attempt Attempt) *fault {
	code, output := attempt.Command.Code, attempt.Command.Output
	if code != codeNotFound {
		lines := strings.Split(strings.TrimSpace(output), "\n")
		output = strings.Join(lines[max(0, len(lines)-finalLineCount):], "\n")
	}
	kind, program := faultMissingCommand, findLastGroup(notFoundPattern(), output)
	switch {
	case program != "":
	case code == codeNotFound:
		program = findLastGroup(noSuchFilePattern(), output)
	case code == codeNotExecutable:
		program = findLastGroup(notExecutablePattern(), output)
	default:
		return nil
	}
	if code == codeNotExecutable || notExecutablePattern().MatchString(output) && program == "" {
		kind, program = faultNotExecutable, findLastGroup(notExecutablePattern(), output)
	}
	// A program that a test starts by a relative path is the project's own code.
	isProjectFile := strings.Contains(program, "/") && !filepath.IsAbs(program) && !isDependencyPath(program)
	isNamedByCommand := strings.Contains(attempt.CommandText, path.Base(program))
	hasOwnExcludedFile := slices.ContainsFunc(attempt.Excluded, func(file string) bool { return path.Ext(file) == ".sh" })
	if program != "" && !isNamedByCommand && (isProjectFile || hasOwnExcludedFile) {
		return nil
	}
	name := cmp.Or(program, "a program")
	if kind == faultNotExecutable {
		return &fault{kind: kind, subject: program, reason: fmt.Sprintf("cannot run the test command: %s is not executable; set its executable bit, or correct the command", name)}
	}
	return &fault{kind: kind, subject: program, reason: fmt.Sprintf(
		"cannot run the test command: %s was not found; correct the command, or install the program in the checkout, on PATH or with the setting worktree.setup", name)}
}

// findLastGroup returns the capture group that matched in the last match of pattern in text, or "".
func findLastGroup(pattern *regexp.Regexp, text string) string {
	matches := pattern.FindAllStringSubmatch(text, -1)
	if matches == nil {
		return ""
	}
	return strings.Join(matches[len(matches)-1][1:], "")
}
