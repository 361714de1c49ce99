package server

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// prompt is an MCP prompt that the user selects in the host. Its text instructs the model to call tool.
type prompt struct {
	name, description string
	tool              string
	argument, param   string // the name of one value in the prompt, and in the tool
	required          bool
	followUp          string // instructs the model what to do with the result
}

var prompts = []prompt{
	{"review_diff", "Have other vendors review the current changes.", "review_diff", "base", "base", false,
		"Report the verdict and the findings, the worst first. Change nothing yet."},
	{"security_review", "Have other vendors audit the current changes.", "security_review", "base", "base", false,
		"Report the verdict, the findings and the residual risk. Change nothing yet."},
	{"test_plan", "Plan tests for the current changes.", "test_plan", "base", "base", false, "Say which of those tests exist already."},
	{"debate", "Have several vendors debate a question.", "debate", "question", "task", true, "Give the conclusion, and where they still disagree."},
	{"premortem", "Find how a plan could fail.", "premortem", "plan", "task", false,
		"If no task is given, pass the plan that we have been discussing. Give the likeliest failures first."},
	{"cost_setup", "Record what each CLI costs you.", "setup", "", "", false,
		"For each lane whose cost is a guess, ask me whether I pay nothing, a subscription or by use, and record it with the preset set_lane_cost."},
	{"apilookup", "Have a lane look up current documentation.", "ask_cascade", "query", "task", false,
		"Add to the task that it must search the web for the current documentation, and cite the pages and their versions."},
}

func addPrompts(srv *mcp.Server) {
	for _, p := range prompts {
		definition := &mcp.Prompt{Name: p.name, Description: p.description}
		if p.argument != "" {
			definition.Arguments = []*mcp.PromptArgument{{Name: p.argument, Required: p.required}}
		}
		srv.AddPrompt(definition, func(_ context.Context, request *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
			args := map[string]string{"preset": p.tool}
			if value := request.Params.Arguments[p.argument]; value != "" {
				args[p.param] = value
			} else if p.required {
				return nil, fmt.Errorf("prompt %s requires the argument %s", p.name, p.argument)
			}
			encoded, err := json.Marshal(args)
			text := fmt.Sprintf("Call cli-bridge's tool workflow with %s. %s", encoded, p.followUp)
			return &mcp.GetPromptResult{Messages: []*mcp.PromptMessage{{Role: "user", Content: &mcp.TextContent{Text: text}}}}, err
		})
	}
}
