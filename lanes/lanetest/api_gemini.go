package lanetest

import (
	"encoding/json"
	"net/http"
	"time"
)

// geminiAPI is the Gemini API, as gemini uses it.
type geminiAPI struct{ toolSchema }

func (geminiAPI) parseRequest(body []byte) (Request, error) {
	var decoded struct {
		Tools []struct {
			FunctionDeclarations []struct{ Name string }
		}
		Contents []struct {
			Role  string
			Parts []struct {
				Text             string
				FunctionResponse *struct{ Response json.RawMessage }
			}
		}
	}
	if err := json.Unmarshal(body, &decoded); err != nil {
		return Request{}, err
	}
	request := Request{Wire: WireGemini}
	for _, tool := range decoded.Tools {
		for _, function := range tool.FunctionDeclarations {
			request.Tools = append(request.Tools, function.Name)
		}
	}
	for _, message := range decoded.Contents {
		for _, part := range message.Parts {
			switch {
			case part.FunctionResponse != nil:
				request.ToolResults = append(request.ToolResults, string(part.FunctionResponse.Response))
			case message.Role == "user" && part.Text != "" && !hasAnyPrefix(part.Text, chatInjectedPrefixes):
				request.addPrompt(part.Text)
			}
		}
	}
	return request, nil
}

func (w geminiAPI) sendText(e exchange, text string) { w.respond(e, object{"text": text}) }

func (w geminiAPI) sendToolCall(e exchange, call toolCall) {
	var parts []object
	if e.preamble != "" {
		parts = append(parts, object{"text": e.preamble})
	}
	w.respond(e, append(parts, object{"functionCall": object{"name": call.name, "args": json.RawMessage(call.argsJSON)}})...)
}

var geminiFinishReasons = map[stopReason]string{stopComplete: "STOP", stopOutputLimit: "MAX_TOKENS", stopRefusal: "SAFETY"}

func (geminiAPI) respond(e exchange, parts ...object) {
	candidate := object{"content": object{"role": "model", "parts": parts}}
	if e.stopReason == stopDisconnect || e.stopReason == stopEarly {
		e.sendData(object{"candidates": []object{candidate}, "modelVersion": e.model}.String())
		e.endIfIncomplete()
		return
	}
	candidate["finishReason"] = geminiFinishReasons[e.stopReason]
	e.sendData(object{
		"candidates":    []object{candidate},
		"usageMetadata": object{"promptTokenCount": e.inputTokens, "candidatesTokenCount": OutputTokens, "totalTokenCount": e.inputTokens + OutputTokens},
		"modelVersion":  e.model,
	}.String())
}

var geminiStatuses = map[int]string{http.StatusUnauthorized: "UNAUTHENTICATED", http.StatusTooManyRequests: "RESOURCE_EXHAUSTED"}

func (w geminiAPI) sendStatus(e exchange, status int) {
	w.sendError(e, status, geminiStatuses[status], http.StatusText(status))
}

func (geminiAPI) sendError(e exchange, status int, errorType, message string) {
	e.sendJSON(status, object{"error": object{"code": status, "message": message, "status": errorType}})
}

func (geminiAPI) sendPlanLimit(e exchange, _ time.Time) {
	const status = http.StatusTooManyRequests
	violation := object{"quotaId": "GenerateRequestsPerDayPerProjectPerModel"}
	e.sendJSON(status, object{"error": object{
		"code": status, "message": "You exceeded your current quota", "status": geminiStatuses[status],
		"details": []object{{"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": []object{violation}}},
	}})
}

// rejectPersonalAccount is Code Assist's answer when gemini starts with a Google login that has no licence.
func rejectPersonalAccount(w http.ResponseWriter, _ *http.Request) {
	exchange{ResponseWriter: w}.sendJSON(http.StatusOK, object{"currentTier": object{"id": "free-tier"}, "ineligibleTiers": []object{{
		"reasonCode": "UNSUPPORTED_CLIENT", "tierId": "free-tier",
		"reasonMessage": "This client is no longer supported for Gemini Code Assist for individuals.",
	}}})
}
