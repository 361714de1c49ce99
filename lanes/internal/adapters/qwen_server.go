package adapters

import (
	"cmp"
	"context"
	"strings"
	"time"

	"cli-bridge/lanes"
	"cli-bridge/lanes/internal/environ"
	"cli-bridge/lanes/internal/subprocess"
	"cli-bridge/lanes/internal/wire"
)

// qwenServer is qwen's ACP mode.
var qwenServer = &subprocess.ServerAdapter{
	Adapter: subprocess.Adapter{Prepare: prepareQwenServer, NewParser: newQwenServerParser}, CanServe: canServeOverACP,
}

func prepareQwenServer(ctx context.Context, launch *subprocess.Launch) error {
	launch.ExtraArgs = []string{"--acp"}
	return prepareQwen(ctx, launch)
}

// qwenNotification has the fields that qwen adds to ACP's notifications.
type qwenNotification struct {
	Params struct {
		SessionID    string `json:"sessionId"`
		StatusCode   int    `json:"statusCode"`
		ErrorMessage string `json:"errorMessage"`
		Update       struct {
			Meta struct {
				Usage   wire.CamelTokenCounts `json:"usage"`
				Request struct {
					Model string `json:"model"`
					Phase string `json:"phase"`
				} `json:"executionLifecycle"`
				Channel *struct {
					Success bool `json:"success"`
				} `json:"modelChannel"`
			} `json:"_meta"`
		} `json:"update"`
	} `json:"params"`
}

type qwenServerParser struct {
	state *subprocess.CallState
	acp   acpParser
	// requestCount is the number of model requests since the answer's text began. No event
	// reports whether a later request continues that text or replaces it.
	requestCount     int
	hasFailedRequest bool
}

func newQwenServerParser(state *subprocess.CallState) subprocess.Parser {
	p := &qwenServerParser{state: state, acp: acpParser{state: state}}
	return subprocess.Parser{StartSession: p.acp.startSession, ParseStdoutLine: p.parseMessage, Finalize: p.finalize}
}

func (p *qwenServerParser) parseMessage(line []byte) {
	p.acp.parseMessage(line)
	state, result, params := p.state, &p.state.Result, wire.Decode[qwenNotification](line).Params
	if params.SessionID != p.acp.sessionID {
		return
	}
	meta := params.Update.Meta
	result.Model = cmp.Or(meta.Request.Model, result.Model)
	result.Usage.Input += meta.Usage.Input
	result.Usage.Output += meta.Usage.Output
	if params.ErrorMessage != "" {
		state.ReportRetry(state.Classify(params.StatusCode, "", params.ErrorMessage))
	}
	p.hasFailedRequest = p.hasFailedRequest || meta.Channel != nil && !meta.Channel.Success
	switch {
	case !state.HasText() && !state.IsComplete:
		p.requestCount = 1
	case meta.Request.Phase == "started":
		p.requestCount++
	}
}

const (
	// qwenMaxResponses is the number of responses after which qwen stops continuing a truncated answer, and reports success.
	qwenMaxResponses = 4
	// qwenLogTimeout is how long the session's log may lag behind the events.
	qwenLogTimeout = time.Second
)

// finalize rebuilds an answer of several requests from the session's log, which omits
// failed requests. If the log does not match the streamed text, the call is repeated cold.
func (p *qwenServerParser) finalize() {
	result := &p.state.Result
	if p.requestCount < 2 || result.Failure != nil || !p.state.IsComplete {
		return
	}
	texts, inputTokens := p.waitForLoggedResponses()
	switch {
	case len(texts) >= qwenMaxResponses:
		result.Failure = lanes.NewTruncatedFailure("length")
	case len(texts) == 1 || len(texts) > 1 && inputTokens[1] > inputTokens[0]:
		result.Text = strings.Join(texts, "")
	case len(texts) > 1 && inputTokens[1] == inputTokens[0] && inputTokens[0] > 0:
		result.Text = strings.Join(texts[1:], "") // qwen repeated the first request with a higher output limit
	default:
		p.state.RestartCold()
	}
}

// waitForLoggedResponses returns the result of readLoggedResponses once it matches the streamed text, or nil after qwenLogTimeout.
func (p *qwenServerParser) waitForLoggedResponses() (texts []string, inputTokens []int) {
	streamed := p.state.Result.Text
	for deadline := time.Now().Add(qwenLogTimeout); time.Now().Before(deadline); time.Sleep(qwenLogTimeout / 50) {
		texts, inputTokens = p.readLoggedResponses()
		if strings.Join(texts, "") == streamed || p.hasFailedRequest && len(texts) == 1 && strings.HasSuffix(streamed, texts[0]) {
			return texts, inputTokens
		}
	}
	return nil, nil
}

// readLoggedResponses returns the text and the input token count of each response after the session's last tool call.
func (p *qwenServerParser) readLoggedResponses() (texts []string, inputTokens []int) {
	type response struct {
		Message struct {
			Parts []struct {
				Text         string
				Thought      bool
				FunctionCall *struct{}
			}
		}
		UsageMetadata struct{ PromptTokenCount int }
	}
	env := p.state.Launch.Command.Env
	dir := cmp.Or(environ.Get(env, "QWEN_RUNTIME_DIR"), environ.ResolvePath(env, "QWEN_HOME", ".qwen", ""))
	for _, path := range globInDir(dir, "projects/*/chats/"+p.acp.sessionID+".jsonl") {
		wire.ReadEventLog(path, "assistant", func(r response) {
			var text strings.Builder
			for _, part := range r.Message.Parts {
				if part.FunctionCall != nil {
					texts, inputTokens = nil, nil
					return
				}
				if !part.Thought {
					text.WriteString(part.Text)
				}
			}
			texts, inputTokens = append(texts, text.String()), append(inputTokens, r.UsageMetadata.PromptTokenCount)
		})
	}
	return texts, inputTokens
}
