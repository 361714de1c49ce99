package tools

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"cli-bridge/runtime"
	"cli-bridge/runtime/internal/command"
	"cli-bridge/runtime/job"
)

// agentShellVariables are set by coding CLIs in the shells that they start.
var agentShellVariables = []string{"CLAUDECODE", "CODEX_THREAD_ID", "CODEX_SANDBOX", "GEMINI_CLI", "QWEN_CODE", "OPENCODE", "CURSOR_AGENT"}

// isAgentShell reports whether a model, and not the user, is likely to have started this process.
func isAgentShell() bool {
	return command.NestingDepth() > 0 || slices.ContainsFunc(agentShellVariables, func(name string) bool { return os.Getenv(name) != "" })
}

// confirmAnswer returns the answer to question, given that the command line answered yes or no. On a terminal,
// the user confirms a yes after seeing the question. Otherwise a yes is accepted, except from an agent's shell.
func confirmAnswer(ctx context.Context, callbacks job.Callbacks, question string, yes bool) (bool, error) {
	if yes && callbacks.Ask != nil {
		if answer, err := callbacks.Ask(ctx, question); !errors.Is(err, job.ErrNoUser) {
			return answer, err
		}
	}
	if yes && isAgentShell() {
		return false, errors.New("only the user can approve this, and the command was started from an agent's shell; ask the user to run it in their own terminal")
	}
	answerText := "no"
	if yes {
		answerText = "yes"
	}
	callbacks.Print(strings.TrimSpace(question) + "\n→ " + answerText)
	return yes, nil
}

// requireConsent returns nil if the user answers yes to question. If no user is
// available, its error contains equivalentCommand, which the user can run instead.
func requireConsent(ctx context.Context, call runtime.ToolCall, question, equivalentCommand string) error {
	yes, err := false, job.ErrNoUser
	if !call.Engine.IsServer {
		yes, err = confirmAnswer(ctx, call.Callbacks, question, true)
	} else if call.Callbacks.Ask != nil {
		yes, err = call.Callbacks.Ask(ctx, question)
	}
	switch {
	case errors.Is(err, job.ErrNoUser):
		return errors.New("nothing was changed: only the user can approve this. Ask the user to run this in their own terminal: " + equivalentCommand)
	case err == nil && !yes:
		return errors.New("nothing was changed: the user declined")
	}
	return err
}
