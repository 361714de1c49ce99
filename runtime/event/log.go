package event

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"sync/atomic"
	"time"
)

// LogOptions configure OpenLog.
type LogOptions struct {
	RunID string
	// Path is the run's own log file, which job_tail reads.
	Path string
	// Observe, if not nil, receives each event. It is called from any goroutine.
	Observe func(Event)

	// Level is the setting log. Any value other than a level's name disables diagnostic logging.
	Level string
	// DiagnosticPath is the setting log_file. If it is "", diagnostics go to Stderr.
	DiagnosticPath string
	Stderr         io.Writer
}

// Log sends a run's events to an observer, to the run's log file, and to the
// diagnostic log. It is safe for concurrent use.
type Log struct {
	observe        func(Event)
	file           *os.File
	diagnosticFile *os.File // nil unless DiagnosticPath is used
	diagnostics    *slog.Logger

	actionCount    atomic.Int64
	lastActionTime atomic.Int64 // in Unix seconds
}

var (
	levelByName = map[string]slog.Level{"debug": slog.LevelDebug, "info": slog.LevelInfo, "warning": slog.LevelWarn, "error": slog.LevelError}
	// levelByKind omits the kinds that are logged at slog.LevelInfo, which is zero.
	levelByKind = map[Kind]slog.Level{ActivityStarted: slog.LevelDebug, ActionReported: slog.LevelDebug, Logged: slog.LevelDebug, ActivityFailed: slog.LevelWarn}
)

// OpenLog opens the log files for appending. The caller must Close the log.
func OpenLog(options LogOptions) (*Log, error) {
	file, err := openForAppend(options.Path)
	if err != nil {
		return nil, err
	}
	log := &Log{observe: options.Observe, file: file, diagnostics: slog.New(slog.DiscardHandler)}
	level, isEnabled := levelByName[options.Level]
	if !isEnabled {
		return log, nil
	}
	out := options.Stderr
	if options.DiagnosticPath != "" {
		if log.diagnosticFile, err = openForAppend(options.DiagnosticPath); err != nil {
			file.Close()
			return nil, fmt.Errorf("cannot open the file in the setting log_file: %w", err)
		}
		out = log.diagnosticFile
	}
	log.diagnostics = slog.New(slog.NewTextHandler(out, &slog.HandlerOptions{Level: level})).With("run", options.RunID)
	return log, nil
}

func openForAppend(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
}

// Emit logs event, and passes it to the observer.
func (l *Log) Emit(event Event) {
	if event.Kind != ParallelProgressed {
		l.writeLine(levelByKind[event.Kind], event.String())
	}
	if l.observe != nil {
		l.observe(event)
	}
}

// Print emits text as a Logged event.
func (l *Log) Print(text string) { l.Emit(Event{Kind: Logged, Text: text}) }

// StartActivity emits ActivityStarted for a new activity, and returns that activity.
func (l *Log) StartActivity(subject, label string) *Activity {
	activity := &Activity{Subject: subject, Label: label, Started: time.Now()}
	l.Emit(Event{Kind: ActivityStarted, Subject: subject, Text: cmp.Or(label, "running"), Activity: activity})
	return activity
}

// maxUnthrottledActions is how many actions of one execution are all emitted. It bounds the size of the log.
const maxUnthrottledActions = 10_000

// ReportAction emits ActionReported for a tool call of activity. After maxUnthrottledActions, it emits at most one per second.
func (l *Log) ReportAction(activity *Activity, action string) {
	activity.addAction(action)
	now := time.Now().Unix()
	isNewSecond := l.lastActionTime.Swap(now) != now
	if l.actionCount.Add(1) <= maxUnthrottledActions || isNewSecond {
		l.Emit(Event{Kind: ActionReported, Subject: activity.Subject, Text: action, Activity: activity})
	}
}

// EndActivity emits the last event of activity. kind is ActivitySucceeded or ActivityFailed.
func (l *Log) EndActivity(activity *Activity, kind Kind, text string) {
	l.Emit(Event{Kind: kind, Subject: activity.Subject, Text: text, Activity: activity})
}

// Close writes lastLine at level, and closes the files.
func (l *Log) Close(level slog.Level, lastLine string) {
	l.writeLine(level, lastLine)
	l.file.Close()
	if l.diagnosticFile != nil {
		l.diagnosticFile.Close()
	}
}

func (l *Log) writeLine(level slog.Level, line string) {
	_, _ = l.file.WriteString(line + "\n") // a failed progress write must not stop the run
	l.diagnostics.Log(context.Background(), level, line)
}
