package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"cli-bridge/lanes/lanetest"
)

// countingBuilder appends consecutive numbers to two files, and creates a signal file for each
// number after writing it. It continues after the existing lines, and stops at $LAST.
const countingBuilder = `BUILD=echo $$ > $SIGNALS/pid; touch new.txt; count=$(grep -c . new.txt); while [ $count -lt $LAST ]; do count=$((count + 1)); ` +
	`echo $count >> app.txt; echo $count >> new.txt; send_signal $count; sleep 0.003; done; echo done`

func TestBuild_KeepsEditsWhenInterrupted(t *testing.T) {
	t.Parallel()
	for name, interruptBuild := range map[string]func(env *testEnv, cmd *exec.Cmd, id string){
		"interrupt": func(env *testEnv, cmd *exec.Cmd, _ string) { requireNoError(env, cmd.Process.Signal(os.Interrupt)) },
		"cancel":    func(env *testEnv, _ *exec.Cmd, id string) { env.runCommand(0, "runs", "cancel", id) },
		"kill":      func(env *testEnv, cmd *exec.Cmd, _ string) { requireNoError(env, cmd.Process.Kill()) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(uint64(len(name)), 1))
			env := newTestEnv(t, countingBuilder, "LAST=1000000")
			env.writeFile("repo/app.txt", "app\n")
			env.runShell("git init -q && git add . && git commit -qm first")
			args, id, lineCount := []string{"ask_build", "task", "--lane", "a"}, "", 0
			for range 4 {
				cmd, signalledCount := env.newCommand(args...), lineCount+1+random.IntN(20)
				requireNoError(t, cmd.Start())
				env.waitForFile(fmt.Sprint("signals/", signalledCount))
				if id == "" {
					id = requireMatch(t, env.runCommand(0, "runs", "list"), runIDPattern)
				}
				interruptBuild(env, cmd, id)
				_ = cmd.Wait() // its exit code is not 0
				requireNoError(t, waitForProcessExit(env.readFile("signals/pid"), time.Minute))
				env.runCommand(0, "ask_build", "another task that takes a tree", "--lane", "b", "--mock")

				patches := regexp.MustCompile(`Patch: (.*)`).FindAllStringSubmatch(env.runCommand(0, "runs", "show", id), -1)
				if len(patches) != 1 {
					t.Fatalf("patches = %v, expected one", patches)
				}
				patch, err := os.ReadFile(patches[0][1])
				requireNoError(t, err)
				_, added, _ := strings.Cut(string(patch), "+++ b/new.txt")
				signals, err := os.ReadDir(env.resolvePath("signals"))
				requireNoError(t, err)
				lineCount = strings.Count(added, "\n+")
				if lineCount < len(signals)-1 {
					t.Fatalf("the patch has %d lines, expected the %d that were signalled:\n%s", lineCount, len(signals)-1, patch)
				}
				args = []string{"runs", "resume", id}
			}
			env.vars = append(env.vars, "BUILD=grep -c . new.txt")
			assertMatches(t, env.runCommand(0, args...), fmt.Sprintf("```\n%d\n```", lineCount))
		})
	}
}

func TestBuild_ResumesRealCLISession(t *testing.T) {
	t.Parallel()
	if !lanetest.Isolate(t, "claude", "codex") {
		return
	}
	for _, program := range []string{"claude", "codex"} {
		for name, tc := range map[string]struct {
			signal          os.Signal
			deletesSessions bool
		}{"interrupt": {os.Interrupt, false}, "kill": {os.Kill, false}, "lost session": {os.Kill, true}} {
			t.Run(program+"/"+name, func(t *testing.T) {
				env, hasEdited := newRealEnv(t), make(chan struct{}, 10)
				env.Add(program, lanetest.NewModel(t, func(request lanetest.Request) lanetest.Turn {
					switch {
					case !strings.HasPrefix(request.Prompt, "Fix this bug"):
						answer := fmt.Sprint("sees its first prompt: ", strings.HasPrefix(request.Prompts[0], "Fix this bug"))
						return lanetest.Steps(lanetest.Shell("echo whole >> app.txt"), lanetest.Say(answer))(request)
					case len(request.ToolResults) == 0:
						return lanetest.Shell("echo half > app.txt")
					}
					hasEdited <- struct{}{}
					return lanetest.Hang()
				}))
				cmd := env.Command("cli-bridge", "ask_build", "Fix this bug", "--lane", program)
				cmd.Dir = env.repo
				requireNoError(t, cmd.Start())
				<-hasEdited
				env.runCommand(0, "sh", "-c", "until grep -rqs 'echo half' ~/.claude/projects ~/.codex/sessions; do sleep 0.01; done") // the CLI saves its session asynchronously
				requireNoError(t, cmd.Process.Signal(tc.signal))
				_ = cmd.Wait() // its exit code is not 0
				id := requireMatch(t, env.runCommand(0, "cli-bridge", "runs", "list"), runIDPattern)
				if tc.deletesSessions {
					env.runCommand(0, "sh", "-c", "rm -rf ~/.claude/projects ~/.codex/sessions")
				}
				assertMatches(t, env.runCommand(0, "cli-bridge", "runs", "resume", id), `\+half\n\+whole`, fmt.Sprint("sees its first prompt: ", !tc.deletesSessions))
			})
		}
	}
}
