package main

import (
	"testing"
)

func TestTrust_RestrictionsPersistAfterConfigChange(t *testing.T) {
	t.Parallel()
	env := newTestEnv(t)
	env.writeFile("repo/.cli-bridge/config.json", `{"allow_lanes": ["a", "c", "ours"], "disable_build": true, "free_only": true,
		"disabled_tools": ["deploy", "jury"], "lanes": {"ours": {"extends": "a"}, "c": {"cost": "limited"}}}`)
	env.writeFile("repo/.cli-bridge/workflows/deploy.star", "")
	env.runCommand(0, "trust")
	client := env.connectClient("test", nil)
	assertMatches(t, client.callTool("ask_ours", `{"task": "hi"}`), `^\[done`, "!"+untrustedProjectNotice)
	env.writeFile("repo/.cli-bridge/config.json", `{}`)
	assertMatches(t, client.callTool("ask_a", `{"task": "hi"}`), `^\[done`, untrustedProjectNotice+`.*config.json has changed`)
	assertMatches(t, client.callTool("ask_ours", `{"task": "hi"}`), `^ERROR unknown tool`)
	assertMatches(t, env.runCommand(1, "ask", "b", "hi"), `disabled by the last trusted version`)
	assertMatches(t, env.runCommand(1, "build", "a", "hi"), `builds are disabled by the setting disable_build`)
	assertMatches(t, env.runCommand(1, "ask", "c", "hi"), `excluded by the setting free_only`)
	assertMatches(t, env.connectClient("test", nil).formatToolNames(), " ask_a ", "! jury ")
	env.runCommand(0, "trust", "--revoke")
	env.runCommand(0, "ask", "b", "hi")
}
