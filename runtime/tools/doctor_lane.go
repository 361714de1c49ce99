package tools

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"cli-bridge/builtins"
	"cli-bridge/builtins/signature"
	"cli-bridge/lanes"
	"cli-bridge/lanes/output"
	"cli-bridge/runtime"
	"cli-bridge/runtime/job"
	"cli-bridge/runtime/route"
	"cli-bridge/runtime/store"
	"cli-bridge/runtime/workspace"
)

// laneDiagnosis is one lane in the result of doctor.
type laneDiagnosis struct {
	Key        string   `json:"key"`
	IsUsable   bool     `json:"usable"`
	Path       string   `json:"path,omitempty"`
	Version    string   `json:"version,omitempty"`
	Login      string   `json:"login,omitempty"` // "" if the lane is unavailable
	Cost       string   `json:"cost"`
	CostSource string   `json:"cost_source"`
	Model      string   `json:"model,omitempty"`
	Family     string   `json:"family,omitempty"`
	Cooldowns  []string `json:"cooldowns,omitempty"`
	Notes      []string `json:"notes,omitempty"`
	NextStep   string   `json:"next_step,omitempty"`
}

func (d laneDiagnosis) String() string {
	var text strings.Builder
	addField := func(label, value string) {
		if value != "" {
			fmt.Fprintf(&text, "  %-8s %s\n", label, value)
		}
	}
	mark := "✗"
	if d.IsUsable {
		mark = "✓"
	}
	fmt.Fprintf(&text, "%s %s\n", mark, d.Key)
	addField("path", d.Path)
	addField("version", d.Version)
	addField("login", d.Login)
	addField("cost", d.Cost+", from "+d.CostSource)
	addField("model", d.Model)
	addField("family", cmp.Or(d.Family, "unknown"))
	addField("cooldown", strings.Join(d.Cooldowns, "; "))
	for _, note := range d.Notes {
		addField("note", note)
	}
	addField("next", d.NextStep)
	return text.String()
}

// laneInspector diagnoses lanes. It is safe for concurrent use.
type laneInspector struct {
	engine    *runtime.Engine
	workspace *workspace.Workspace
	env       lanes.ExecEnv
	cooldowns []store.Cooldown // of all lanes
	isDeep    bool
}

// diagnoseLane queries the version, the default model and the login of lane, and selects the user's next step.
func (i laneInspector) diagnoseLane(ctx context.Context, lane *lanes.Lane) laneDiagnosis {
	d := laneDiagnosis{Key: lane.Key, Path: lane.Path(), Cost: string(lane.Cost), CostSource: cmp.Or(lane.CostSource, "the default")}
	if lane.CostNote != "" {
		d.CostSource += ": " + lane.CostNote
	}
	if reason := i.workspace.UnavailableReason(lane); reason != "" {
		d.NextStep = reason
		return d
	}
	client := i.engine.LaneClient()
	d.Version, _ = client.Version(ctx, lane, i.env) // many lanes have no version command
	model, modelFailure := client.ResolveModel(ctx, lane, "")
	d.Model, d.Family = model, cmp.Or(i.workspace.Config.Families[lane.Key], lane.FamilyForModel(model))
	login, loginDetail := client.Login(ctx, lane, i.env)
	d.Login = string(login)
	if loginDetail != "" {
		d.Login += " (" + loginDetail + ")"
	}
	if hasAuthCooldown := d.addCooldowns(i.cooldowns); hasAuthCooldown && login == lanes.LoginUnknown {
		login, d.Login = lanes.LoggedOut, "rejected on the last call"
	}
	d.IsUsable = modelFailure == nil && login != lanes.LoggedOut
	switch {
	case modelFailure != nil:
		d.NextStep = modelFailure.Message
	case login == lanes.LoggedOut:
		d.NextStep = "log in: " + cmp.Or(lane.LoginHint, "see the CLI's help")
	case d.Cooldowns != nil:
		d.NextStep = "wait, or: cli-bridge reset-lane-state " + lane.Key
	case d.Family == "":
		d.NextStep = fmt.Sprintf("set %s or %s: a lane needs a known model family to join a panel", lane.FormatVariableName("model"), lane.FormatVariableName("family"))
	}
	if lane.Experimental {
		d.Notes = append(d.Notes, "experimental: this lane has not passed the conformance suite")
	}
	if lane.OwnSandbox {
		d.Notes = append(d.Notes, "this CLI fails inside the Landlock sandbox, so it runs with its own sandbox only")
	}
	if i.isDeep {
		d.Notes = append(d.Notes, i.checkFlags(ctx, lane), i.sendTestPrompt(ctx, lane))
	}
	return d
}

// addCooldowns adds those of cooldowns that belong to the lane, and reports whether its default model failed authentication.
func (d *laneDiagnosis) addCooldowns(cooldowns []store.Cooldown) (hasAuthCooldown bool) {
	for _, cooldown := range cooldowns {
		switch {
		case builtins.ParseLane(cooldown.Lane).Key != d.Key:
		case cooldown.Kind == route.OverageKind:
			d.Cost, d.CostSource = string(lanes.Paid), "the vendor: "+route.FormatOverage(d.Key, cooldown.Until)
		default:
			hasAuthCooldown = hasAuthCooldown || cooldown.Lane == d.Key && cooldown.Kind == string(lanes.Auth)
			d.Cooldowns = append(d.Cooldowns, fmt.Sprintf("%s until %s; last error: %s", cooldown.Lane, route.FormatResetTime(cooldown.Until), cooldown.Message))
		}
	}
	return hasAuthCooldown
}

// checkFlags returns a note on whether the CLI's help lists every flag that the lane passes.
func (i laneInspector) checkFlags(ctx context.Context, lane *lanes.Lane) string {
	missingFlags, err := i.engine.LaneClient().MissingFlags(ctx, lane, i.env)
	switch {
	case err != nil:
		return "flags: not checked: " + err.Error()
	case len(missingFlags) > 0:
		return "flags: the CLI's help does not list " + strings.Join(missingFlags, ", ")
	}
	return "flags: the CLI's help lists all of them"
}

// sendTestPrompt returns a note on a short call to lane. It uses the ask preset, so that the call takes the normal path.
func (i laneInspector) sendTestPrompt(ctx context.Context, lane *lanes.Lane) string {
	if lane.Cost == lanes.Paid {
		return "prompt: not sent, because the lane is metered"
	}
	ask, err := i.workspace.Catalog.Find(signature.Presets + "ask")
	if err != nil {
		return "prompt: " + err.Error()
	}
	args := signature.Args{"lane": {Strings: []string{lane.Key}}, "task": {Strings: []string{"Answer with the one word: ready"}}, "timeout_s": {Strings: []string{"60"}}}
	started, err := i.engine.Start(ctx, i.workspace, ask, args, job.Callbacks{})
	if err != nil {
		return "prompt: " + err.Error()
	}
	report := started.Wait(context.WithoutCancel(ctx))
	if report.Status != job.Done {
		return "prompt: FAILED: " + output.TruncateLine(report.Error, 400)
	}
	return "prompt: answered: " + output.TruncateLine(report.Text, 60)
}
