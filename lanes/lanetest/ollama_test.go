package lanetest

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"
)

func TestOllama_RunsTinyModel(t *testing.T) {
	t.Parallel()
	if !Isolate(t, "ollama") {
		return
	}
	ollama := NewHome(t).StartOllama()
	ollama.CreateTiny("tiny")

	if text, reason := sendChat(t, ollama, nil); text == "" || reason != "length" {
		t.Errorf("free answer = %q, done_reason %q; expected text and length", text, reason)
	}
	schema := object{"type": "object", "properties": object{"v": object{"enum": []string{"yes", "no"}}}, "required": []string{"v"}}
	if text, reason := sendChat(t, ollama, schema); !json.Valid([]byte(text)) || reason != "stop" {
		t.Errorf("answer to a schema = %q, done_reason %q; expected JSON and stop", text, reason)
	}
}

func sendChat(t *testing.T, ollama *Ollama, format object) (text, doneReason string) {
	t.Helper()
	request := object{"model": "tiny", "stream": false, "format": format, "messages": []object{{"role": "user", "content": "hi"}}}
	response, err := http.Post("http://"+ollama.Host+"/api/chat", "application/json", strings.NewReader(request.String()))
	requireNoError(t, err)
	defer response.Body.Close()
	var answer struct {
		Message    struct{ Content string }
		DoneReason string `json:"done_reason"`
		Error      string
	}
	requireNoError(t, json.NewDecoder(response.Body).Decode(&answer))
	if answer.Error != "" {
		t.Fatal(answer.Error)
	}
	return answer.Message.Content, answer.DoneReason
}
