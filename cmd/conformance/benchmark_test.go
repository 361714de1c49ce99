package conformance

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"cli-bridge/builtins/effect"
	"cli-bridge/lanes"
	"cli-bridge/lanes/client"
	"cli-bridge/lanes/output"
	"cli-bridge/runtime/transcript"
)

// formatClaudeStep returns the events of one step, as claude prints them: a message and
// a command, each first as deltas, and then the command's output of outputBytes.
func formatClaudeStep(index, outputBytes int) string {
	const (
		ids       = `"session_id":"7a021594-2704-4186-9d02-4210dc3d10fa","parent_tool_use_id":null,"uuid":"c68d57da-c86d-410f-9cdd-58f4f8927fef"`
		delta     = `{"type":"stream_event","event":{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"a few words "}},` + ids + "}\n"
		assistant = `{"type":"assistant","message":{"id":"msg_%d","model":"stub","role":"assistant","content":[%s]},` + ids + "}\n"
		line      = `ok  example.com/project/internal/parser 0.012s coverage: 81.5%\n`
	)
	toolOutput := strings.Repeat(line, outputBytes/len(line))
	return strings.Repeat(delta, 10) + fmt.Sprintf(assistant, index, `{"type":"text","text":"`+strings.Repeat("a few words ", 10)+`"}`) +
		strings.Repeat(delta, 10) + fmt.Sprintf(assistant, index, fmt.Sprintf(`{"type":"tool_use","id":"t%d","name":"Bash","input":{"command":"go test ./..."}}`, index)) +
		fmt.Sprintf(`{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"t%d","content":"%s"}]},%s,"tool_use_result":{"stdout":"%[2]s"}}`+"\n", index, toolOutput, ids)
}

// writeClaudeStub returns the path of a program that prints stepCount steps repeatCount times, and then an answer.
func writeClaudeStub(b *testing.B, stepCount, outputBytes, repeatCount int) string {
	var events strings.Builder
	for index := range stepCount {
		events.WriteString(formatClaudeStep(index, outputBytes))
	}
	path := filepath.Join(b.TempDir(), "stub")
	script := fmt.Sprintf("#!/bin/sh\ncat%s\n", strings.Repeat(` "$0.jsonl"`, repeatCount)) + `echo '{"type":"result","result":"done"}'`
	for name, content := range map[string]string{path: script, path + ".jsonl": events.String()} {
		if err := os.WriteFile(name, []byte(content), 0o700); err != nil {
			b.Fatal(err)
		}
	}
	return path
}

// BenchmarkTranscript_CallOverhead compares the median duration of a call on a stub without and with
// a recorder as Call.OnTranscript. The two alternate, so that the machine's load affects both alike.
func BenchmarkTranscript_CallOverhead(b *testing.B) {
	for _, c := range []struct{ stepCount, outputBytes int }{{1, 2 << 10}, {20, 2 << 10}, {1000, 200}, {1000, 2 << 10}, {200, 30 << 10}} {
		b.Run(fmt.Sprintf("steps=%d/output_bytes=%d", c.stepCount, c.outputBytes), func(b *testing.B) {
			spec := lanes.NewSpec("stub")
			spec.Protocol, spec.Bin = "claude", writeClaudeStub(b, c.stepCount, c.outputBytes, 1)
			lane := lanes.NewRegistry([]lanes.Spec{spec}, nil)[0]
			var laneClient client.Client
			defer laneClient.Close()
			dir := b.TempDir()
			measureCall := func(hasTranscript bool) time.Duration {
				call := lanes.Call{Prompt: "hi", Timeout: time.Minute, ExecEnv: lanes.ExecEnv{Dir: dir, TempDir: dir, Overflow: output.Overflow{Limit: 1 << 20}}}
				writer := transcript.NewWriter(b.TempDir())
				defer writer.Close()
				recorder := writer.NewRecorder(transcript.Call{Lane: "stub", Dir: dir, OnAction: func(effect.TranscriptEntry) {}})
				if hasTranscript {
					call.OnTranscript = recorder.Add
				}
				startTime := time.Now()
				result := laneClient.Call(b.Context(), lane, call)
				if result.Failure != nil {
					b.Fatal(result.Failure)
				}
				if hasTranscript {
					recorder.Finish(result.Text)
				}
				return time.Since(startTime)
			}
			var withoutTranscript, withTranscript []time.Duration
			for b.Loop() {
				withoutTranscript = append(withoutTranscript, measureCall(false))
				withTranscript = append(withTranscript, measureCall(true))
			}
			baseline, measured := getMedianMilliseconds(withoutTranscript), getMedianMilliseconds(withTranscript)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(baseline, "ms-without")
			b.ReportMetric(measured, "ms-with")
			b.ReportMetric(100*(measured/baseline-1), "%-overhead")
		})
	}
}

func getMedianMilliseconds(durations []time.Duration) float64 {
	slices.Sort(durations)
	return durations[len(durations)/2].Seconds() * 1000
}

// BenchmarkTranscript_PeakMemory reports the peak resident set size of cli-bridge ask on a stub.
func BenchmarkTranscript_PeakMemory(b *testing.B) {
	if readPeakKilobytes(os.Getpid()) == 0 {
		b.Skip("the peak resident set size is read from /proc")
	}
	const outputBytes = 2 << 10
	stepsPerMegabyte := 1<<20/len(formatClaudeStep(0, outputBytes)) + 1
	for _, megabytes := range []int{50, 500} {
		b.Run(fmt.Sprintf("events=%dMB", megabytes), func(b *testing.B) {
			home := b.TempDir()
			configPath := filepath.Join(home, ".config/cli-bridge/config.json")
			config := fmt.Sprintf(`{"lanes": {"stub": {"protocol": "claude", "cost": "free", "ask": [], "read_only": true, "bin": %q}}}`, writeClaudeStub(b, stepsPerMegabyte, outputBytes, megabytes))
			bridgePath, err := os.Executable()
			if err := errors.Join(err, os.MkdirAll(filepath.Dir(configPath), 0o700), os.WriteFile(configPath, []byte(config), 0o600)); err != nil {
				b.Fatal(err)
			}
			var peakKilobytes int
			for b.Loop() {
				cmd := exec.Command(bridgePath, "ask", "stub", "hi")
				cmd.Dir, cmd.Env = b.TempDir(), []string{"HOME=" + home, "PATH=/usr/bin:/bin"}
				peakKilobytes = max(peakKilobytes, measurePeakKilobytes(b, cmd))
			}
			b.ReportMetric(float64(peakKilobytes)/1024, "MB-peak-RSS")
		})
	}
}

// measurePeakKilobytes runs cmd, and returns its peak resident set size. The value in rusage would include that of this process.
func measurePeakKilobytes(b *testing.B, cmd *exec.Cmd) (peakKilobytes int) {
	var stderr strings.Builder
	cmd.Stderr = &stderr
	if err := cmd.Start(); err != nil {
		b.Fatal(err)
	}
	exited := make(chan error)
	go func() { exited <- cmd.Wait() }()
	for {
		select {
		case <-time.After(5 * time.Millisecond):
			peakKilobytes = max(peakKilobytes, readPeakKilobytes(cmd.Process.Pid))
		case err := <-exited:
			if err != nil {
				b.Fatalf("cli-bridge: %v\n%s", err, output.Tail(stderr.String(), 2000))
			}
			return peakKilobytes
		}
	}
}

// readPeakKilobytes returns the peak resident set size of the process pid, or 0 if it is unknown.
func readPeakKilobytes(pid int) (kilobytes int) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, value, _ := strings.Cut(string(status), "VmHWM:")
	_, _ = fmt.Sscan(value, &kilobytes)
	return kilobytes
}
