package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"cli-bridge/lanes/lanetest"
	"cli-bridge/lanes/supervisor"
)

// scriptCommands are the txtar commands that extend testscript's own.
var scriptCommands = map[string]func(*testscript.TestScript, bool, []string){
	"assert_call_count": rejectNegation(assertCallCount),
	"assert_exit":       rejectNegation(assertExit),
	"assert_json":       rejectNegation(assertJSON),
	"assert_unchanged":  rejectNegation(assertUnchanged),
	"capture_match":     rejectNegation(captureMatch),
	"init_repo":         rejectNegation(initRepo),
	"query_store":       rejectNegation(queryStore),
	"reset_calls":       rejectNegation(resetCalls),
	"snapshot_dir":      rejectNegation(snapshotDir),
	"wait_exit":         rejectNegation(waitExit),
	"wait_file":         rejectNegation(waitFile),
}

// rejectNegation adapts run to testscript's signature. A "!" prefix fails the script.
func rejectNegation(run func(*testscript.TestScript, []string)) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		if negated {
			ts.Fatalf("this command does not support the ! prefix")
		}
		run(ts, args)
	}
}

// assertExit implements "assert_exit CODE PROGRAM ARGS...": exec, with an expected exit code.
func assertExit(ts *testscript.TestScript, args []string) {
	code := 0
	err := ts.Exec(args[1], args[2:]...)
	if exitErr, ok := errors.AsType[*exec.ExitError](err); ok {
		code = exitErr.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code = %d, expected %s", code, args[0])
	}
}

// initRepo implements "init_repo": it commits the current directory to a new repository.
func initRepo(ts *testscript.TestScript, _ []string) {
	ts.Check(ts.Exec("sh", "-c", "git init -q -b main && git add -A && git commit -q --allow-empty -m first"))
}

// snapshotDir implements "snapshot_dir": it records the current directory for assert_unchanged.
func snapshotDir(ts *testscript.TestScript, _ []string) {
	ts.Setenv("DIR_SNAPSHOT", fingerprintDir(ts.MkAbs(".")))
}

// assertUnchanged implements "assert_unchanged": the current directory must equal the last snapshot_dir.
func assertUnchanged(ts *testscript.TestScript, _ []string) {
	if actual, expected := fingerprintDir(ts.MkAbs(".")), ts.Getenv("DIR_SNAPSHOT"); actual != expected {
		ts.Fatalf("the directory changed from:\n%s\nto:\n%s", expected, actual)
	}
}

// assertCallCount implements "assert_call_count N [LANE]": the stub LANE, or all stub
// lanes together, must have started N times since the last reset_calls.
func assertCallCount(ts *testscript.TestScript, args []string) {
	lanePattern := "*"
	if len(args) > 1 {
		lanePattern = args[1]
	}
	prompts, _ := filepath.Glob(filepath.Join(ts.Getenv("LOG"), lanePattern+".*"))
	if strconv.Itoa(len(prompts)) != args[0] {
		ts.Fatalf("call count = %d, expected %s: %v", len(prompts), args[0], prompts)
	}
}

// resetCalls implements "reset_calls": it deletes the stub lanes' logged prompts and signal files.
func resetCalls(ts *testscript.TestScript, _ []string) {
	for _, variable := range []string{"LOG", "SIGNALS"} {
		ts.Check(os.RemoveAll(ts.Getenv(variable)))
		ts.Check(os.Mkdir(ts.Getenv(variable), 0o777))
	}
}

// assertJSON implements "assert_json PATH EXPECTED" on stdout, as in:
//
//	assert_json result.files.0.path '"a.txt"'
func assertJSON(ts *testscript.TestScript, args []string) {
	actual, err := lookupJSON(ts.ReadFile("stdout"), args[0])
	ts.Check(err)
	if actual != args[1] {
		ts.Fatalf("%s = %s, expected %s", args[0], actual, args[1])
	}
}

// captureMatch implements "capture_match VARIABLE FILE PATTERN": it sets VARIABLE to
// the first group of the first match in FILE, which may be stdout or stderr.
func captureMatch(ts *testscript.TestScript, args []string) {
	match := regexp.MustCompile("(?m)" + args[2]).FindStringSubmatch(ts.ReadFile(args[1]))
	if match == nil {
		ts.Fatalf("no match for %s in %s", args[2], args[1])
	}
	ts.Setenv(args[0], match[1])
}

// waitFile implements "wait_file FILE...": it blocks until each file exists.
func waitFile(ts *testscript.TestScript, paths []string) {
	for _, path := range paths {
		ts.Check(waitForPath(ts.MkAbs(path)))
	}
}

// waitExit implements "wait_exit FILE...": it blocks until the process whose PID is in each file has exited.
func waitExit(ts *testscript.TestScript, paths []string) {
	for _, path := range paths {
		ts.Check(waitForProcessExit(ts.ReadFile(path), time.Minute))
	}
}

// queryStore implements "query_store STATEMENT": it executes SQL on state.db and prints
// the rows, which must have one column.
func queryStore(ts *testscript.TestScript, args []string) {
	db, err := openDatabase(filepath.Join(ts.Getenv("STATE"), "state.db"))
	ts.Check(err)
	defer db.Close()
	rows, err := db.Query(args[0])
	ts.Check(err)
	defer rows.Close()
	stdout := ts.Stdout()
	for rows.Next() {
		var row string
		ts.Check(rows.Scan(&row))
		fmt.Fprintln(stdout, row)
	}
	ts.Check(rows.Err())
}

// evaluateCondition implements the txtar conditions [landlock], [lfs] and [root].
func evaluateCondition(name string) (bool, error) {
	switch name {
	case "landlock":
		return supervisor.IsSandboxSupported(), nil
	case "lfs": // CI must not skip it
		_, err := exec.LookPath("git-lfs")
		return err == nil || lanetest.RealRequired(), nil
	case "root":
		return os.Geteuid() == 0, nil
	}
	return false, fmt.Errorf("unknown condition %s", name)
}

// lookupJSON returns the JSON value at a dotted path of object keys and array indexes.
func lookupJSON(document, path string) (string, error) {
	value := json.RawMessage(document)
	for step := range strings.SplitSeq(path, ".") {
		var members map[string]json.RawMessage
		var items []json.RawMessage
		index, indexErr := strconv.Atoi(step)
		switch {
		case json.Unmarshal(value, &members) == nil && members[step] != nil:
			value = members[step]
		case json.Unmarshal(value, &items) == nil && indexErr == nil && index < len(items):
			value = items[index]
		default:
			return "", fmt.Errorf("no %s in %.500s", step, value)
		}
	}
	return string(value), nil
}
