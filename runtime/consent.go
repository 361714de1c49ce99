package runtime

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"cli-bridge/builtins/effect"
	"cli-bridge/runtime/catalog"
)

// formatConsentQuestion returns the question that the user must approve before program runs, or "" if none is
// needed. A host is a model, so an inline script from a host gets no worktree and no shell without approval.
func formatConsentQuestion(request runRequest, program effect.Program) string {
	if request.tool.Origin != catalog.Inline || !request.signature.Writes || request.workspace.Config.InlineWrites {
		return ""
	}
	var arguments strings.Builder
	for _, name := range slices.Sorted(maps.Keys(request.args.Params)) {
		arg := request.args.Params[name]
		fmt.Fprintf(&arguments, "%s = %s\n", name, cmp.Or(arg.JSON, strings.Join(arg.Strings, " ")))
	}
	return fmt.Sprintf("The host wrote this script. It asks to run commands, and to change files in %s:\n\n%s\n%s\nRun it?",
		request.workspace.Dir, program.Sources[request.tool.Path], &arguments)
}
