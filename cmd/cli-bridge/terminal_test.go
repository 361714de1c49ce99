//go:build linux

package main

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// startInTerminal starts cmd with a pseudo-terminal as its stderr. It returns the master
// side, as a writer of keystrokes and a reader of output.
func (env *testEnv) startInTerminal(cmd *exec.Cmd) (keyboard *os.File, screen *bufio.Reader) {
	keyboard, err := os.OpenFile("/dev/ptmx", os.O_RDWR|syscall.O_NOCTTY, 0)
	requireNoError(env, err)
	env.Cleanup(func() { keyboard.Close() })
	requireNoError(env, unix.IoctlSetPointerInt(int(keyboard.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(int(keyboard.Fd()), unix.TIOCGPTN)
	requireNoError(env, err)
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|syscall.O_NOCTTY, 0)
	requireNoError(env, err)
	defer terminal.Close()
	cmd.Stderr, cmd.SysProcAttr = terminal, &syscall.SysProcAttr{Setsid: true, Setctty: true, Ctty: 2}
	requireNoError(env, cmd.Start())
	return keyboard, bufio.NewReader(keyboard)
}

// readUntil returns the terminal's output up to and including the first line that matches pattern.
func readUntil(t *testing.T, screen *bufio.Reader, pattern string) string {
	var seen strings.Builder
	compiled := regexp.MustCompile(pattern)
	for {
		line, err := screen.ReadString('\n')
		seen.WriteString(line)
		if compiled.MatchString(line) {
			return seen.String()
		}
		if err != nil {
			t.Fatalf("no match for %#q in:\n%q", pattern, &seen)
		}
	}
}

func TestProgress_UpdatesUntilCtrlC(t *testing.T) {
	t.Parallel()
	env := newTestEnv(t, "NO_COLOR=1", `ASK_b=printf 'first\n\033[31mreading main.go\n'; hang`, "ASK_c=crash")
	env.writeWorkflow("three", "phase('Asking')\nparallel(lambda key: ask('hi', lane = key, label = 'job ' + key), ['a', 'b', 'c'])\n")
	cmd := env.newCommand("three")
	keyboard, screen := env.startInTerminal(cmd)
	seen := readUntil(t, screen, `2/3 · Asking · 1 running · 2 failed · 4 of 200 calls`) + readUntil(t, screen, `b +job b +[\d.]+s  reading main.go`)
	assertMatches(t, seen, `== Asking`, `✓ a +job a +[\d.]+s  hi`, `✗ c: failed.*crashed`, `█+░+`, `!\x1b\[\d+m`)
	_, err := keyboard.WriteString("\x03")
	requireNoError(t, err)
	readUntil(t, screen, `To continue: cli-bridge runs resume `+runIDPattern)
	_ = cmd.Wait()
	if cmd.ProcessState.ExitCode() != 130 {
		t.Errorf("%v, expected exit code 130", cmd.ProcessState)
	}
}

func TestProgress_PrintsPlainLinesInCI(t *testing.T) {
	t.Parallel()
	env := newTestEnv(t, "CI=true")
	cmd := env.newCommand("ask", "a", "hi")
	_, screen := env.startInTerminal(cmd)
	assertMatches(t, readUntil(t, screen, `✓ a: answered`), `→ a: hi`, `!\x1b`)
	requireNoError(t, cmd.Wait())
}

func TestApprove_ReadsAnswerFromTerminal(t *testing.T) {
	t.Parallel()
	env := newTestEnv(t)
	env.writeWorkflow("gate", "def main():\n    return [approve('First?'), approve('Second?')]\n")
	var output strings.Builder
	var err error
	cmd := env.newCommand("gate", "--json")
	cmd.Stdout = &output
	keyboard, screen := env.startInTerminal(cmd)
	for _, input := range []string{"", "maybe", "y", "No"} { // any input but yes or no repeats the question
		for seen := ""; !strings.HasSuffix(seen, "yes or no?"); {
			seen, err = screen.ReadString('?')
			requireNoError(t, err)
		}
		_, err = fmt.Fprintln(keyboard, input)
		requireNoError(t, err)
	}
	requireNoError(t, cmd.Wait())
	assertMatches(t, output.String(), `"result":\[true,false\]`)
}

func TestRunsResult_InterruptExitsWith130(t *testing.T) {
	t.Parallel()
	env := newTestEnv(t, "ASK=hang")
	id := requireMatch(t, env.runCommand(0, "jury", "Water is dry", "--detach"), runIDPattern)
	defer env.runCommand(0, "runs", "cancel", id)
	waiter := env.newCommand("runs", "result", id)
	requireNoError(t, waiter.Start())
	requireNoError(t, waitUntil(time.Minute, "runs result has opened state.db", func() bool {
		descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", waiter.Process.Pid))
		return slices.ContainsFunc(descriptors, func(descriptor string) bool {
			target, _ := os.Readlink(descriptor)
			return filepath.Base(target) == "state.db"
		})
	}))
	requireNoError(t, waiter.Process.Signal(os.Interrupt))
	_ = waiter.Wait()
	if waiter.ProcessState.ExitCode() != 130 {
		t.Errorf("%v, expected exit code 130", waiter.ProcessState)
	}
}
