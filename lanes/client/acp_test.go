package client

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"testing"

	"cli-bridge/lanes"
	"cli-bridge/lanes/internal/calltest"
	"cli-bridge/lanes/internal/wire"
)

const stubAgentArgument = "stub-acp-agent"

// runStubAgent requests permission for a tool of the kind that the prompt names, and answers
// with the responses that it received. It never exits by itself.
func runStubAgent() {
	type message struct {
		ID     json.RawMessage
		Params struct{ Prompt []struct{ Text string } }
		Result struct{ Outcome struct{ OptionID string } }
		Error  struct{ Code int }
	}
	lines := bufio.NewScanner(os.Stdin)
	next := func() message {
		lines.Scan()
		return wire.Decode[message](lines.Bytes())
	}
	reply := func(to message, rest string) { fmt.Printf(`{"id":%s,%s}`+"\n", to.ID, rest) }
	sendText := func(text string) {
		fmt.Printf(`{"method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"agent_message_chunk","content":{"text":%q}}}}`+"\n", text)
	}
	reply(next(), `"result":{"protocolVersion":1}`)
	reply(next(), `"result":{"sessionId":"s","models":{"currentModelId":"glm-5"}}`)
	prompt := next()
	if kind := prompt.Params.Prompt[0].Text; kind == "logged out" {
		reply(prompt, `"error":{"code":-32000,"message":"who are you?"}`)
	} else {
		fmt.Printf(`{"id":7,"method":"session/request_permission","params":{"toolCall":{"kind":%q},"options":[`+
			`{"optionId":"always","kind":"allow_always"},{"optionId":"yes","kind":"allow_once"},{"optionId":"no","kind":"reject_once"}]}}`+"\n", kind)
		sendText(next().Result.Outcome.OptionID)
		fmt.Println(`{"id":8,"method":"fs/write_text_file"}`)
		sendText(fmt.Sprint(" ", next().Error.Code))
		reply(prompt, `"result":{"stopReason":"end_turn","usage":{"inputTokens":7,"outputTokens":2}}`)
	}
	for lines.Scan() {
	}
}

func TestACP_GrantsPermissionsByMode(t *testing.T) {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	spec := lanes.NewSpec("agent")
	spec.Protocol, spec.Bin, spec.Args = "acp", self, []string{stubAgentArgument}

	actual := callLane(t, spec, calltest.NewCall(t, "read"))
	calltest.AssertText(t, actual, "yes -32601")
	if actual.Model != "glm-5" || actual.Usage != (lanes.Usage{Input: 7, Output: 2}) || actual.ExitCode != 0 {
		t.Errorf("result = %+v, expected the agent's model and usage", actual)
	}
	call := calltest.NewCall(t, "edit")
	calltest.AssertText(t, callLane(t, spec, call), "no -32601")
	call.Build = true
	calltest.AssertText(t, callLane(t, spec, call), "yes -32601")
	call.Images = []string{calltest.WriteFile(t, call.Dir, "a.png", calltest.PNGHeader)}
	calltest.AssertRejected(t, callLane(t, spec, call), "lane does not accept images")
	if f := callLane(t, spec, calltest.NewCall(t, "logged out")).Failure; f == nil || f.Kind != lanes.Auth {
		t.Errorf("failure = %v, expected auth", f)
	}
}
