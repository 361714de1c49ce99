package lanetest

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"testing"
)

// An Ollama is a real ollama server.
type Ollama struct {
	Host string // such as 127.0.0.1:4321, the value of OLLAMA_HOST

	home *Home
}

// StartOllama serves ollama, with no models, until the test ends. It also links
// the program and puts OLLAMA_HOST in [Home.Env].
func (h *Home) StartOllama() *Ollama {
	h.t.Helper()
	h.Link("ollama")
	log := &ollamaLog{listening: make(chan string, 1)}
	server := h.Command("ollama", "serve")
	server.Env = append(server.Env, "OLLAMA_HOST=127.0.0.1:0", "OLLAMA_NO_CLOUD=1")
	server.Stdout, server.Stderr = log, log

	var exit error
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		exit = runAttached(server)
	}()
	h.t.Cleanup(func() {
		<-exited // The end of the test has signalled it.
		if t, isTest := h.t.(testing.TB); isTest && t.Failed() {
			t.Logf("ollama serve:\n%s", &log.text)
		}
	})
	select {
	case h.env["OLLAMA_HOST"] = <-log.listening:
	case <-exited:
		h.t.Fatalf("lanetest: ollama serve ended before it listened: %v", exit)
	}
	return &Ollama{Host: h.env["OLLAMA_HOST"], home: h}
}

// tinyModelfile keeps sampling to the likeliest tokens, which are printable. It
// stops the model at 128 tokens, which leaves room for a small JSON object and
// all the white space that a schema's grammar allows in it.
const tinyModelfile = `FROM ./tiny.gguf
PARAMETER top_k 10
PARAMETER num_predict 128
PARAMETER seed 1
`

// CreateTiny registers a model with random weights and a context length of 8192
// tokens, roughly one to a byte. Without a schema, it writes printable nonsense until
// done_reason is "length"; with a small schema, it finishes with "stop".
func (o *Ollama) CreateTiny(name string) {
	t := o.home.t
	t.Helper()
	create := o.home.Command("ollama", "create", name)
	create.Dir = o.home.Work
	requireNoError(t, os.WriteFile(filepath.Join(create.Dir, "tiny.gguf"), buildTinyModel(), 0o600))
	requireNoError(t, os.WriteFile(filepath.Join(create.Dir, "Modelfile"), []byte(tinyModelfile), 0o600))
	if output, err := create.CombinedOutput(); err != nil {
		t.Fatalf("lanetest: ollama create %s: %v\n%s", name, err, output)
	}
}

var listeningLine = regexp.MustCompile(`Listening on (127\.0\.0\.1:\d+) `)

// An ollamaLog keeps the server's output, and reports the address that it chose.
type ollamaLog struct {
	text      bytes.Buffer
	listening chan string
	reported  bool
}

func (l *ollamaLog) Write(p []byte) (int, error) {
	l.text.Write(p)
	if !l.reported {
		if match := listeningLine.FindSubmatch(l.text.Bytes()); match != nil {
			l.listening <- string(match[1])
			l.reported = true
		}
	}
	return len(p), nil
}
