package client

import (
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"

	"cli-bridge/lanes"
	"cli-bridge/lanes/internal/calltest"
)

const stubOpencodeArgument = "stub-opencode-server"

// runStubOpencode is opencode serve for one call. The next two arguments are
// the model's text and its stop reason.
func runStubOpencode() {
	text, reason, port := os.Args[2], os.Args[3], os.Args[len(os.Args)-1]
	prompted := make(chan struct{})
	mux := http.NewServeMux()
	mux.HandleFunc("/session", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"id":"s1"}`) })
	mux.HandleFunc("/session/s1/prompt_async", func(http.ResponseWriter, *http.Request) { close(prompted) })
	mux.HandleFunc("/event", func(w http.ResponseWriter, _ *http.Request) {
		send := func(kind, properties string) {
			fmt.Fprintf(w, `data: {"type":%q,"properties":{"sessionID":"s1",%s}}`+"\n\n", kind, properties)
			_ = http.NewResponseController(w).Flush()
		}
		send("server.connected", `"info":{}`)
		<-prompted
		send("message.part.updated", fmt.Sprintf(`"part":{"type":"text","text":%q,"time":{"end":1}}`, text))
		send("message.part.updated", fmt.Sprintf(`"part":{"type":"step-finish","reason":%q}`, reason))
		send("session.status", `"status":{"type":"idle"}`)
	})
	listener, err := net.Listen("tcp", "127.0.0.1:"+port)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("listening")
	// The real one, when busy, may drop an idle connection just as a request comes on it.
	var used sync.Map
	log.Fatal(http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, again := used.LoadOrStore(r.RemoteAddr, true); again && !r.Close {
			log.Fatal("a connection was used twice")
		}
		mux.ServeHTTP(w, r)
	})))
}

func TestOpencodeServer_RejectsIncompleteAnswer(t *testing.T) {
	answer := func(text, reason string) lanes.Result {
		f := newWarmFixture(t)
		f.spec.Protocol, f.spec.WarmArgs = "opencode", []string{stubOpencodeArgument, text, reason}
		f.spec.Args = []string{stubFailureArgument} // no cold start may answer for it
		return f.tryCall(t.Context(), f.call)
	}
	calltest.AssertText(t, answer("yes", "stop"), "yes")
	if actual := answer("yes, unless", "length").Failure; actual == nil || actual.Kind != lanes.Failed || !strings.Contains(actual.Message, "stop reason: length") {
		t.Errorf("half an answer: failure = %v, expected it to be incomplete", actual)
	}
	for _, reason := range []string{"stop", "unknown"} {
		if actual := answer("", reason).Failure; actual == nil || actual.Kind != lanes.Empty {
			t.Errorf("silence that ends with %s: failure = %v, expected empty", reason, actual)
		}
	}
}
