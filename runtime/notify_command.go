package runtime

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"time"

	"cli-bridge/builtins/effect"
	"cli-bridge/lanes/output"
	"cli-bridge/runtime/history"
	"cli-bridge/runtime/internal/command"
	"cli-bridge/runtime/job"
)

const notifyTimeout = 30 * time.Second

// notification is the JSON object that the setting notify_command receives.
type notification struct {
	// Event is "needs_user" for a paused run, and otherwise "ended".
	Event     string     `json:"event"`
	RunID     string     `json:"run_id"`
	Tool      string     `json:"tool"`
	Task      string     `json:"task"`
	Dir       string     `json:"cwd"`
	Status    job.Status `json:"status"`
	Outcome   string     `json:"outcome,omitempty"`
	Error     string     `json:"error,omitempty"`
	Questions []string   `json:"questions,omitempty"`
}

func newNotification(tool string, invocation history.Invocation, report job.Report) notification {
	n := notification{
		Event: "ended", RunID: report.RunID, Tool: tool, Task: output.TruncateLine(invocation.Task(), 200), Dir: invocation.Dir,
		Status: report.Status, Outcome: report.Outcome, Error: output.TruncateLine(report.Error, 600),
	}
	if report.Status == job.Paused {
		n.Event = "needs_user"
	}
	for _, question := range report.Questions {
		n.Questions = append(n.Questions, output.Sanitize(question.Text))
	}
	return n
}

// runNotifyCommand runs the setting notify_command, if it is set, for r, which has ended with report.
// A failure of the command is appended to the run's log, and does not affect the run.
func (e *Engine) runNotifyCommand(r *run, report job.Report) {
	w := r.request.workspace
	if w.Config.NotifyCommand == "" {
		return
	}
	input, _ := json.Marshal(newNotification(r.request.tool.Name, newInvocation(r.request, r.program), report)) // it contains only strings
	ctx, cancel := context.WithTimeout(context.Background(), notifyTimeout)
	defer cancel()
	line := effect.CommandLine{Shell: w.Config.NotifyCommand}
	err := command.RunHook(ctx, &e.laneClient.Supervisors, line, w.Dir, bytes.NewReader(append(input, '\n')))
	if err == nil {
		return
	}
	if log, openErr := os.OpenFile(r.store.LogPath(r.id), os.O_WRONLY|os.O_APPEND, 0); openErr == nil {
		fmt.Fprintln(log, "notify_command failed:", output.TruncateLine(err.Error(), 600))
		log.Close()
	}
}
