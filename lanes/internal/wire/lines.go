package wire

import "bytes"

// MaxLineBytes is large enough for the largest prompt, which some CLIs echo twice in one line.
const MaxLineBytes = 64 << 20

// LineWriter is an io.Writer that splits its input into lines.
type LineWriter struct {
	// OnLine receives each line without its newline, except those that are empty or
	// longer than MaxLineBytes. It must not retain line.
	OnLine func(line []byte)

	pending   []byte
	isTooLong bool
}

func (w *LineWriter) Write(p []byte) (int, error) {
	for segment := range bytes.Lines(p) {
		segment, hasNewline := bytes.CutSuffix(segment, []byte("\n"))
		w.isTooLong = w.isTooLong || len(w.pending)+len(segment) > MaxLineBytes
		if !w.isTooLong {
			w.pending = append(w.pending, segment...)
		}
		if hasNewline {
			w.Flush()
		}
	}
	return len(p), nil
}

// Flush ends the current line.
func (w *LineWriter) Flush() {
	if !w.isTooLong && len(w.pending) > 0 {
		w.OnLine(w.pending)
	}
	w.pending, w.isTooLong = w.pending[:0], false
}
