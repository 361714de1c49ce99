package server

import (
	"context"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"cli-bridge/builtins/signature"
	"cli-bridge/lanes/output"
	"cli-bridge/runtime/job"
)

// newAskFunc returns a function that asks the user through MCP elicitation, or nil if the host does not support it.
func newAskFunc(session *mcp.ServerSession) job.AskFunc {
	if params := session.InitializeParams(); params == nil || params.Capabilities == nil || params.Capabilities.Elicitation == nil {
		return nil
	}
	// A host that accepts forms automatically sets no field, so approval requires an explicit yes.
	form := signature.SchemaOf([]signature.Param{{Name: "yes", Kind: signature.Bool, Help: "Approve"}})
	return func(ctx context.Context, question string) (bool, error) {
		answer, err := session.Elicit(ctx, &mcp.ElicitParams{Message: output.EscapeNonPrintable(question), RequestedSchema: form})
		if err != nil {
			return false, job.ErrNoUser
		}
		if answer.Action == "decline" {
			return false, nil
		}
		if yes, isSet := answer.Content["yes"].(bool); isSet && answer.Action == "accept" {
			return yes, nil
		}
		return false, job.ErrNoUser
	}
}
