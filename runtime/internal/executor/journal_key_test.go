package executor

import (
	"cli-bridge/builtins/effect"
	"cli-bridge/runtime/internal/journal"
	"testing"
)

// The expected keys were written by the release of format 1. Never update one: a resume would pay for the call again.

var (
	goldenLane = effect.Lane{Key: "gpt", Model: "gpt-5", Family: "openai", Cost: "limited", Strength: 90, IsPanelMember: true}
	goldenCall = effect.Call{
		Prompt: "p", Lanes: []effect.Lane{goldenLane}, UsePool: true, Model: "m", Effort: "high", Schema: "{}",
		Images: []string{"a.png"}, TimeoutS: 5, Label: "label", OnlyLimits: true,
	}
)

func TestJournalKey_MatchesFormat1(t *testing.T) {
	f := newFixture(t)
	first := f.openTree()
	f.openTree()
	first.Files.State = "tree+outputs"
	first.PublishState()
	first.AddAuthors([]effect.Lane{goldenLane, {Key: "a"}})
	requireNoError(t, f.executor.conversations.AddTurn("talk", journal.Turn{UID: "uid"}))

	shellLine := effect.CommandLine{Shell: "make test"}
	for name, c := range map[string]struct {
		request  effect.Request
		expected string
	}{
		"ask":              {effect.Request{Ask: &effect.Ask{Call: goldenCall, Dir: "sub"}}, "c17108913e717552a6c4a207e24f2bc1"},
		"ask in tree":      {effect.Request{Ask: &effect.Ask{Call: goldenCall, Tree: 1}}, "dcf57e4349fac8565865a0e3e4bef07c"},
		"ask conversation": {effect.Request{Ask: &effect.Ask{Call: goldenCall, Conversation: "talk"}}, "4a04ff300f85a9fa1531df712b6dd31c"},
		"build":            {effect.Request{Build: &effect.Build{Call: goldenCall, Tree: 1}}, "ce22062a76c13b0cdc602f2cb64e6b84"},
		"pool":             {effect.Request{Pool: &effect.Pool{Names: []effect.Lane{goldenLane}, Mode: "code", WithHost: true}}, "0ad54180e9400e78632fd40e21a1a952"},
		"panel":            {effect.Request{Panel: &effect.Panel{Size: 3, Min: 1, Candidates: []effect.Lane{goldenLane}, Authors: []effect.Lane{{Key: "a"}}}}, "4b1f06389651fec16ae1bef9b0e11595"},
		"panel with trees": {effect.Request{Panel: &effect.Panel{Size: 1, Trees: []effect.TreeID{1, 2}}}, "33423880bbed639c8c430ee61850dad3"},
		"worktree":         {effect.Request{OpenTree: &effect.OpenTree{Commit: "main", Hide: []string{"x"}, Dir: "d", MaxBytes: 9}}, "76cb681651502f925105f3c51c9c18d4"},
		"worktree copy":    {effect.Request{OpenTree: &effect.OpenTree{From: 1}}, "69ec9f0aaf15b6d9db81fa0c61b8df80"},
		"tree.exec":        {effect.Request{TreeExec: &effect.TreeExec{CommandLine: shellLine, Tree: 1, TimeoutS: 7, Discard: true, Env: []string{"A=1"}}}, "899534c03394b9fe7dbb4a2dd50dbf7e"},
		"tree.apply":       {effect.Request{TreeApply: &effect.TreeApply{Tree: 1, Zone: []string{"web"}}}, "9648898b36a05eec053ebe440675b92d"},
		"tree.save":        {effect.Request{TreeSave: &effect.TreeSave{Tree: 1}}, "6d7dc54f6c95e2d0b9ccb6c0a2616ac1"},
		"approve":          {effect.Request{Approve: &effect.Approve{Question: "q"}}, "a6690a194e8b8392569d221e8678a809"},
		"act":              {effect.Request{Act: &effect.Act{Commands: []effect.CommandLine{{Argv: []string{"gh", "x"}}}, Reason: "w"}}, "54497001c0abaaadb2654808ef40f0ea"},
		"inbox":            {effect.Request{Inbox: &effect.Inbox{}}, "1e814d4ca58bad7a395010868159bff0"},
		"budget":           {effect.Request{Budget: &effect.Budget{}}, "4d9e7a582b39519b62d121a4a6c61f4a"},
		"sleep":            {effect.Request{Sleep: &effect.Sleep{Seconds: 1.5}}, "4a4414c9a0689f36f65f1d47daf51bd2"},
	} {
		if actual := journal.HashRequest(c.request, f.executor.KeyContext(c.request)); actual != c.expected {
			t.Errorf("key of %s = %q, expected %q", name, actual, c.expected)
		}
	}
}
