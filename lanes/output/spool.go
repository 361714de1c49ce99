// Package output captures the output of programs in bounded memory, and sanitizes it for display.
package output

import (
	"fmt"
	"os"
	"strings"
	"sync"
)

const (
	// excerptBytes is how much of each end of a long output is kept. It is small enough that a host still
	// displays the truncation notice between them.
	excerptBytes = 3 << 10
	// maxFileBytes prevents unbounded output from filling the disk.
	maxFileBytes = 1 << 30
)

// Overflow configures how output longer than Limit bytes is saved.
type Overflow struct {
	Limit int
	Dir   string       // for the complete output; created on first use
	Tap   func([]byte) // if not nil, receives all output as it is written
}

// Spool collects output. Beyond Limit it keeps only both ends in memory, and writes the complete
// output to a file in Dir. It is safe for concurrent use, and Write never fails.
type Spool struct {
	Overflow

	mu         sync.Mutex
	head, tail []byte
	size       int
	file       *os.File
	err        error // from creating or writing file
}

// WriteToTap passes p to Tap, if that is set, without storing it.
func (o Overflow) WriteToTap(p []byte) {
	if o.Tap != nil {
		o.Tap(p)
	}
}

func (s *Spool) Write(p []byte) (int, error) {
	s.WriteToTap(p)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.size += len(p)
	if s.size <= s.Limit {
		s.head = append(s.head, p...)
		return len(p), nil
	}
	keep, rest := min(excerptBytes, s.Limit/2), p
	if s.file == nil && s.err == nil {
		s.err = os.MkdirAll(s.Dir, 0o700)
		if s.err == nil {
			s.file, s.err = os.CreateTemp(s.Dir, "output-*.txt")
		}
		rest = append(s.head, p...) //nolint:gocritic // head is replaced on the next line
		s.head = append([]byte(nil), rest[:keep]...)
	}
	if s.err == nil && s.size <= maxFileBytes {
		_, s.err = s.file.Write(rest)
	}
	s.tail = append(s.tail, rest[max(0, len(rest)-keep):]...)
	s.tail = s.tail[:copy(s.tail, s.tail[max(0, len(s.tail)-keep):])]
	return len(p), nil
}

// HasOverflowed reports whether the output exceeds Limit, so that Finish truncates it.
func (s *Spool) HasOverflowed() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.size > s.Limit
}

// Finish returns the output. If that exceeds Limit, it returns both ends, separated by a notice with
// the path of the complete output.
func (s *Spool) Finish() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.size <= s.Limit {
		return string(s.head)
	}
	s.file.Close()
	var location string
	switch {
	case s.err != nil:
		location = fmt.Sprintf("saving the full output failed: %v", s.err)
	case s.size > maxFileBytes:
		location = "the first GB is in " + s.file.Name()
	default:
		location = "the full output is in " + s.file.Name()
	}
	return fmt.Sprintf("%s\n[… the output is %d bytes, more than max_output_bytes; %s …]\n%s", s.head, s.size, location, s.tail)
}

// Truncate returns text if it is within o.Limit. Otherwise it returns an excerpt, as a [Spool] does for streamed text.
func (o Overflow) Truncate(text string) string {
	if len(text) <= o.Limit {
		return text
	}
	s := Spool{Overflow: o}
	_, _ = s.Write([]byte(text))
	return s.Finish()
}

// Head returns the first limit bytes of text, without a partial character.
func Head(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "")
}

// Tail returns the last limit bytes of text, without a partial character.
func Tail(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[len(text)-limit:], "")
}
