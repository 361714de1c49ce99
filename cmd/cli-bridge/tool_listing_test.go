package main

import (
	"testing"
)

func TestListTools_FollowsSettings(t *testing.T) {
	t.Parallel()
	for setting, expected := range map[string][]string{
		"":                                {" ask_a ", " jury ", " job_result ", " workflow ", " mine ", "! best_of ", "! ask ", "! gh_"},
		"TOOLS=all":                       {" best_of ", " usage_report ", " spawn_agent ", " mine ", "! runs_approve ", "! bench "},
		"TOOLS=default,best_of":           {" best_of ", " jury ", "! usage_report "},
		"LEAN=1":                          {" ask_a ", " ask_build ", " job_status ", " job_result ", "! jury "},
		"ENABLED_TOOLS=ask_b":             {"^ ask_b doctor job_result setup $"},
		"DISABLED_TOOLS=jury,ask_a,setup": {" ask_b ", " setup ", "! jury ", "! ask_a "},
	} {
		env := newTestEnv(t, "CLI_BRIDGE_"+setting)
		env.writeWorkflow("mine", "def main():\n    return 1\n")
		assertMatches(t, env.connectClient("test", nil).formatToolNames(), expected...)
	}
	typoEnv := newTestEnv(t, "CLI_BRIDGE_DISABLED_TOOLS=ask_biuld")
	assertMatches(t, typoEnv.runCommand(2, "serve"), `unknown tool in the setting disabled_tools: "ask_biuld".*ask_build`)
	assertMatches(t, typoEnv.runCommand(0, "doctor"), `will not start.*"ask_biuld"`)
}

func TestListTools_DefaultFitsSizeLimit(t *testing.T) {
	t.Parallel()
	client := newToolEnv(t, "CLI_BRIDGE_LANES_FILE=", "CLI_BRIDGE_CLAUDE_BIN=sh", "CLI_BRIDGE_GPT_BIN=sh", "CLI_BRIDGE_GEMINI_BIN=sh",
		"CLI_BRIDGE_OPENCODE_BIN=sh").connectClient("test", nil)
	assertMatches(t, client.formatToolNames(), " ask_opencode ", " review_diff ", " gh_issue_list gh_pr_list ")
	list, err := client.ListTools(t.Context(), nil)
	requireNoError(t, err)
	if size := len(toJSON(list)); size > 16_000 || len(list.Tools) > 24 {
		t.Errorf("the list has %d tools in %d bytes", len(list.Tools), size)
		for _, tool := range list.Tools {
			t.Log(tool.Name, len(toJSON(tool)))
		}
	}
}
