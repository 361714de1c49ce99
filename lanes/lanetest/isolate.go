package lanetest

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

const (
	requireRealVariable = "CLI_BRIDGE_TEST_REAL"
	isolatedVariable    = "LANETEST_ISOLATED"
	// statusFileVariable names the file in which the child
	// records what its exit code cannot: whether the test ran or was skipped.
	statusFileVariable = "LANETEST_STATUS_FILE"
	statusRan          = "ran"
	statusSkipped      = "skipped"
)

var errNoNamespace = errors.New("cannot create a network namespace")

// Isolate runs the calling test again in a child copy of the test binary, in a
// network namespace that has only loopback. In the child it returns true. In
// the parent it relays the child's output and result and returns false, and
// the test must then return. Whatever precedes the call runs in both.
//
// The test is skipped if one of the programs is not on PATH or no namespace can
// be made; with CLI_BRIDGE_TEST_REAL=1 it fails instead.
func Isolate(t testing.TB, programs ...string) bool {
	t.Helper()
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			skipUnlessRequired(t, program+" is not on PATH")
		}
	}
	if !Isolated() {
		runInChild(t)
		return false
	}
	statusFile := os.Getenv(statusFileVariable)
	t.Cleanup(func() {
		status := statusRan
		if t.Skipped() {
			status = statusSkipped
		}
		requireNoError(t, os.WriteFile(statusFile, []byte(status), 0o600))
	})
	return true
}

// RealRequired reports whether CLI_BRIDGE_TEST_REAL=1 asks for every test that
// runs a real program, however long.
func RealRequired() bool { return os.Getenv(requireRealVariable) == "1" }

// Isolated reports whether this is a child that [Isolate] or [RunIsolated] started.
func Isolated() bool { return os.Getenv(isolatedVariable) != "" }

func skipUnlessRequired(t testing.TB, reason string) {
	t.Helper()
	if RealRequired() {
		t.Fatalf("lanetest: %s, and %s=1 forbids skipping", reason, requireRealVariable)
	}
	t.Skip("lanetest: " + reason)
}

func runInChild(t testing.TB) {
	t.Helper()
	binary, err := os.Executable()
	requireNoError(t, err)
	dir := t.TempDir()
	statusFile, inputLog := filepath.Join(dir, "status"), filepath.Join(dir, "inputs")

	child := exec.Command(binary, append(buildChildFlags(t), "-test.testlogfile="+inputLog)...)
	child.Env = append(os.Environ(), statusFileVariable+"="+statusFile)
	child.Stdout = t.Output()
	if _, isBenchmark := t.(*testing.B); isBenchmark {
		child.Stdout = os.Stdout // the child's figures are the result
	}
	child.Stderr = child.Stdout
	child.WaitDelay = exitTimeout
	err = RunIsolated(child)
	if errors.Is(err, errNoNamespace) {
		skipUnlessRequired(t, err.Error())
	}
	if err != nil {
		t.Fatalf("lanetest: the isolated test failed: %v", err)
	}
	status, err := os.ReadFile(statusFile)
	if err != nil {
		t.Fatalf("lanetest: the child did not run %s: %v", t.Name(), err)
	}
	statChildInputs(t, inputLog)
	if string(status) == statusSkipped {
		t.Skip("lanetest: the isolated test was skipped")
	}
}

// inheritedFlags are the testing flags that mean the same in the child. Of the
// rest, some name files that it would overwrite and some repeat the test.
var inheritedFlags = []string{"test.failfast", "test.fullpath", "test.gocoverdir", "test.parallel", "test.short", "test.skip"}

func buildChildFlags(t testing.TB) []string {
	narrow := func(name string) string {
		return "-" + name + "=" + narrowRunPattern(flag.Lookup(name).Value.String(), t.Name())
	}
	flags := []string{fmt.Sprintf("-test.v=%t", testing.Verbose()), narrow("test.run")}
	if test, isTest := t.(*testing.T); !isTest {
		flags = append(flags, narrow("test.bench"), "-test.benchtime="+flag.Lookup("test.benchtime").Value.String())
	} else if deadline, ok := test.Deadline(); ok {
		// The child times out first, because its stacks show where the test hangs.
		flags = append(flags, fmt.Sprintf("-test.timeout=%v", time.Until(deadline)*9/10))
	}
	flag.Visit(func(f *flag.Flag) {
		if !strings.HasPrefix(f.Name, "test.") || slices.Contains(inheritedFlags, f.Name) {
			flags = append(flags, "-"+f.Name+"="+f.Value.String())
		}
	})
	return flags
}

// statChildInputs stats the files that the child read. The go command watches only
// the parent, and would otherwise keep a cached pass after testdata has changed.
func statChildInputs(t testing.TB, inputLog string) {
	t.Helper()
	log, err := os.ReadFile(inputLog)
	requireNoError(t, err)
	for line := range strings.SplitSeq(string(log), "\n") {
		if operation, path, _ := strings.Cut(line, " "); operation == "open" || operation == "stat" {
			_, _ = os.Stat(path)
		}
	}
}

func requireNoError(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("lanetest: %v", err)
	}
}
