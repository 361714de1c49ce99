package scriptproc

import (
	"bufio"
	"os"
	"runtime"
	"runtime/debug"

	"github.com/fxamacker/cbor/v2"

	"cli-bridge/builtins"
	"cli-bridge/builtins/effect"
	"cli-bridge/runtime/scripttest"
)

// maxReusableHeapBytes is the largest heap with which a child is reused, because mapped memory counts
// against the next script's limit.
const maxReusableHeapBytes = 16 << 20

// Serve is the main function of the child process. It exits as soon as the parent closes stdin.
func Serve() error {
	requests := make(chan *executeRequest)
	p := &parentHandler{encoder: effect.NewEncoder(os.Stdout), responses: make(chan effect.Response)}
	go func() {
		for decoder := effect.NewDecoder(bufio.NewReader(os.Stdin)); ; {
			var next parentMessage
			switch {
			case decoder.Decode(&next) != nil:
				os.Exit(1)
			case next.Request != nil:
				requests <- next.Request
			default:
				p.responses <- *next.Response
			}
		}
	}()
	request := <-requests
	limit := int64(request.MemoryMB) << 20
	debug.SetMaxStack(64 << 20)
	debug.SetMemoryLimit(limit * 2 / 3) // collect garbage early enough to stay below limit
	if err := limitMemory(limit); err != nil {
		return err
	}
	for ; ; request = <-requests {
		var result builtins.ExecutionResult
		if len(request.Tests) > 0 {
			result = scripttest.Execute(request.Execution, request.Tests, p)
		} else {
			result = builtins.Execute(request.Execution, p)
		}
		var memory runtime.MemStats
		runtime.ReadMemStats(&memory)
		if err := p.encoder.Encode(childMessage{Result: &result, IsReusable: result.Error == "" && memory.HeapSys <= maxReusableHeapBytes}); err != nil {
			return err
		}
	}
}

// parentHandler is an effect.Handler that forwards effects to the parent process.
type parentHandler struct {
	encoder   *cbor.Encoder
	responses chan effect.Response
}

func (p *parentHandler) Next(batch effect.Batch) (effect.Response, error) {
	if err := p.encoder.Encode(childMessage{Batch: &batch}); err != nil {
		return effect.Response{}, err
	}
	return <-p.responses, nil
}

func (p *parentHandler) Notify(notification effect.Notification) {
	_ = p.encoder.Encode(childMessage{Notification: &notification}) // on failure the parent has exited, and so will this process
}
