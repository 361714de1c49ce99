package server

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"cli-bridge/builtins/signature"
	"cli-bridge/runtime/job"
)

// toolRequest is a parsed tool call. A call of workflow becomes a request for the preset or script that it names.
type toolRequest struct {
	toolName     string
	scriptSource string // an inline script, set instead of toolName
	describeOnly bool
	args         rawArguments
}

// parseToolRequest parses a call of the tool name. For workflow, it merges the nested args into the top-level run options.
func parseToolRequest(name string, raw json.RawMessage) (toolRequest, error) {
	args, err := parseArguments(raw)
	if err != nil || name != "workflow" {
		return toolRequest{toolName: name, args: args}, err
	}
	request := toolRequest{toolName: args.getString("preset"), scriptSource: args.getString("script"), describeOnly: string(args["describe"]) == "true", args: args}
	hasTarget := request.toolName != "" || request.scriptSource != ""
	switch {
	case request.toolName != "" && request.scriptSource != "":
		return request, errors.New("workflow accepts preset or script, not both")
	case !hasTarget && args.getString("resume_id") != "":
		return request, errors.New("workflow: resume_id requires the run's preset or script; pass one, or call job_resume")
	case !hasTarget:
		return toolRequest{toolName: name, args: args}, nil
	}
	nestedJSON := args["args"]
	if text := args.getString("args"); text != "" || string(nestedJSON) == `""` { // some hosts send an object as a JSON string
		nestedJSON = json.RawMessage(text)
	}
	nestedArgs, err := parseArguments(nestedJSON)
	maps.DeleteFunc(request.args, func(name string, _ json.RawMessage) bool {
		return slices.Contains([]string{"preset", "script", "args", "describe"}, name)
	})
	maps.Copy(request.args, nestedArgs)
	return request, err
}

// describeTool returns a report with the description of t and its complete input schema, including the parameters that tools/list omits.
func (t exposedTool) describeTool() job.Report {
	sig, err := t.buildSignature()
	if err != nil {
		return job.NewFailedReport(err)
	}
	schema, _ := json.Marshal(signature.SchemaOf(sig.Params))
	text := fmt.Sprintf("%s: %s\n\n%s", t.name, strings.TrimSpace(cmp.Or(sig.Doc, "No description.")), schema)
	return job.Report{Status: job.Done, Result: string(schema), Text: text}
}
