// Package install registers and unregisters the MCP server with a host.
//
// It uses the host's own command if there is one. Otherwise, and to update an entry that may contain
// the user's own settings, it edits the file in place and preserves every other byte.
package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"strings"
	"time"

	"cli-bridge/lanes/output"
	"cli-bridge/runtime/textfile"
)

// Action is the kind of change that a Plan makes to a host's settings.
type Action string

// The actions.
const (
	Add    Action = "add"
	Update Action = "update"
	Remove Action = "remove"
	Keep   Action = "keep" // no change is needed
)

// Plan is a validated change that has not been applied yet.
type Plan struct {
	Host    string   `json:"host"`
	Action  Action   `json:"action"`
	File    string   `json:"file"`
	Command []string `json:"command,omitempty"` // the host's own command, run instead of an edit
	// Entry contains only the values that the plan sets, because the user's own values may be secrets.
	Entry  object `json:"entry,omitempty"`
	Advice string `json:"advice,omitempty"`

	settings *settingsFile
	edited   string
}

// IsInstalled reports whether the host's settings have the server.
func (h Host) IsInstalled() (bool, error) {
	settings, err := h.readSettings()
	return err == nil && settings.entry != nil, err
}

// WithConfigFile returns a copy of h that edits file directly, and never runs the host's commands.
func (h Host) WithConfigFile(file string) Host {
	h.Files, h.addCommand, h.removeCommand = []string{file}, nil, nil
	return h
}

// PlanInstall returns a plan that adds the server s, or updates its existing entry.
func (h Host) PlanInstall(s Server) (*Plan, error) {
	settings, err := h.readSettings()
	if err != nil {
		return nil, err
	}
	p := &Plan{Host: h.Key, Action: Add, File: settings.path, Entry: h.entry(s), Advice: h.advice, settings: settings}
	desired := mergeObjects(settings.entry, p.Entry)
	switch {
	case isEqualJSON(desired, settings.entry):
		p.Action = Keep
		return p, nil
	case settings.entry != nil:
		p.Action = Update
	case h.addCommand != nil && h.canRunCommand(h.addCommand(s), settings, s):
		p.Command = h.addCommand(s)
		return p, nil
	}
	p.edited, err = settings.withEntry(desired)
	return p, err
}

// PlanUninstall returns a plan that removes the server.
func (h Host) PlanUninstall() (*Plan, error) {
	settings, err := h.readSettings()
	if err != nil {
		return nil, err
	}
	p := &Plan{Host: h.Key, Action: Remove, File: settings.path, settings: settings}
	switch {
	case settings.entry == nil:
		p.Action = Keep
	case h.removeCommand != nil && h.canRunCommand(h.removeCommand, settings, Server{}):
		p.Command = h.removeCommand
	default:
		p.edited, err = settings.withEntry(nil)
	}
	return p, err
}

func (h Host) canRunCommand(command []string, settings *settingsFile, s Server) bool {
	_, lookupErr := exec.LookPath(command[0])
	return lookupErr == nil && (h.corruptsFile == nil || !h.corruptsFile(settings.text, s))
}

// mergeObjects returns a copy of old with overrides applied recursively.
func mergeObjects(old, overrides object) object {
	all := object{}
	maps.Copy(all, old)
	for key, value := range overrides {
		if inner, isObject := value.(object); isObject {
			oldInner, _ := old[key].(object)
			value = mergeObjects(oldInner, inner)
		}
		all[key] = value
	}
	return all
}

const commandTimeout = 2 * time.Minute

// Apply runs the plan's command, or writes the edited file.
func (p *Plan) Apply(ctx context.Context) error {
	switch {
	case p.Action == Keep:
		return nil
	case p.Command == nil:
		err := textfile.Replace(p.settings.path, p.settings.text, p.edited)
		if errors.Is(err, textfile.ErrReadOnly) {
			return fmt.Errorf("%w: --dry-run shows the entry to add", err)
		}
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, p.Command[0], p.Command[1:]...)
	cmd.Dir, _ = os.UserHomeDir() // so that it loads no project's settings or plugins
	cmd.WaitDelay = time.Second
	if commandOutput, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s failed (%w): %s\nTo edit the settings file directly instead, add: --file %s",
			strings.Join(p.Command[:min(3, len(p.Command)-1)], " "), cmp.Or(ctx.Err(), err), output.Tail(strings.TrimSpace(string(commandOutput)), 1000), p.File)
	}
	return nil
}
