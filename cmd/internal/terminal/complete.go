package terminal

import (
	"slices"

	"github.com/spf13/cobra"

	"cli-bridge/builtins/signature"
	"cli-bridge/runtime/store"
)

// completeScripts returns the names of the scripts in the catalog. If none matches, the shell completes file names.
func (a *app) completeScripts(*cobra.Command, []string, string) (completions []string, _ cobra.ShellCompDirective) {
	if w, err := a.openWorkspace(); err == nil {
		for _, tool := range w.Catalog.Tools() {
			if tool.Path != "" {
				completions = append(completions, tool.Name)
			}
		}
	}
	return completions, cobra.ShellCompDirectiveDefault
}

// addCompletions registers value completion for params, as flags and as positional arguments. flagArgs contains the flags parsed so far.
func (a *app) addCompletions(cmd *cobra.Command, params []signature.Param, flagArgs signature.Args) {
	for _, p := range params {
		_ = cmd.RegisterFlagCompletionFunc(toFlagName(p.Name), func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
			return a.completeValue(p)
		})
	}
	cmd.ValidArgsFunction = func(_ *cobra.Command, positionals []string, _ string) ([]string, cobra.ShellCompDirective) {
		if unfilled := listPositionalParams(params, flagArgs); len(positionals) < len(unfilled) {
			return a.completeValue(unfilled[len(positionals)])
		}
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
}

// listRecentRuns returns the runs to offer as completions, or none if the store cannot be read.
func (a *app) listRecentRuns() []store.Run {
	s, err := a.engine.Store()
	if err != nil {
		return nil
	}
	runs, _ := s.ListRuns(store.RunFilter{}, 50)
	return runs
}

// completeValue returns the completions of p: its choices, run IDs, script names, lane keys, or else file names.
func (a *app) completeValue(p signature.Param) (completions []string, _ cobra.ShellCompDirective) {
	for _, choice := range p.Choices {
		completions = append(completions, signature.FormatValue(choice))
	}
	switch w, err := a.openWorkspace(); {
	case err != nil:
	case p.Name == "job_id" || p.Name == "resume_id":
		for _, run := range a.listRecentRuns() {
			completions = append(completions, cobra.CompletionWithDesc(run.ID, run.Tool))
		}
	case p.Name == "from":
		return a.completeScripts(nil, nil, "")
	case slices.Contains([]signature.Kind{p.Kind, p.Items}, signature.Lane):
		for _, lane := range w.Lanes {
			if w.IsAvailable(lane) {
				completions = append(completions, lane.Key)
			}
		}
	case completions == nil:
		return nil, cobra.ShellCompDirectiveDefault
	}
	return completions, cobra.ShellCompDirectiveNoFileComp
}
