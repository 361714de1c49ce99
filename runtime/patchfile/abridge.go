// Package patchfile reads a saved patch that may be too large for a script.
package patchfile

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"os"
	"slices"
	"strings"

	"cli-bridge/runtime/textfile"
)

// section is the byte range of a patch that describes one file.
type section struct {
	offset, size, headerSize int64
	isOmitted                bool
}

// omissionMarker replaces the hunks of an omitted file. Both git apply and a merge reject a patch that
// contains it.
const omissionMarker = "Binary files differ\n"

// ReadAbridged returns the patch at path. If it exceeds targetBytes, its largest files are reduced to their
// headers, like binary files in a plain git diff. It fails if an abridged patch still exceeds maxBytes.
func ReadAbridged(path string, targetBytes, maxBytes int) (text string, isAbridged bool, err error) {
	file, err := os.Open(path)
	if err != nil {
		return "", false, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return "", false, err
	}
	sections := []*section{{size: info.Size()}}
	isAbridged = info.Size() > int64(targetBytes)
	if isAbridged {
		if sections, err = findSections(file); err != nil {
			return "", false, err
		}
		if omitLargest(sections, info.Size(), int64(targetBytes)) > int64(maxBytes) {
			return "", false, textfile.TooLargeError{Path: path, Limit: maxBytes, Setting: "max_read_bytes"}
		}
	}
	var patch strings.Builder
	for _, s := range sections {
		size, marker := s.size, ""
		if s.isOmitted {
			size, marker = s.headerSize, omissionMarker
		}
		patch.Grow(int(size))
		if _, err := io.Copy(&patch, io.NewSectionReader(file, s.offset, size)); err != nil {
			return "", false, err
		}
		patch.WriteString(marker)
	}
	return patch.String(), isAbridged, nil
}

// findSections splits patch at each "diff --git" line. It never buffers a whole line.
func findSections(patch io.Reader) (sections []*section, err error) {
	reader := bufio.NewReaderSize(patch, 64<<10)
	current := &section{}
	isLineStart, isInHeader := true, false
	for {
		chunk, err := reader.ReadSlice('\n')
		switch {
		case !isLineStart:
		case bytes.HasPrefix(chunk, []byte("diff --git ")):
			current, isInHeader = &section{offset: current.offset + current.size}, true
			sections = append(sections, current)
		case bytes.HasPrefix(chunk, []byte("--- ")), bytes.HasPrefix(chunk, []byte("GIT binary patch")):
			isInHeader = false
		}
		current.size += int64(len(chunk))
		if isInHeader {
			current.headerSize = current.size
		}
		if errors.Is(err, io.EOF) {
			return sections, nil
		}
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return nil, err
		}
		isLineStart = err == nil
	}
}

// omitLargest marks the largest sections as omitted until size is at most targetSize, and returns the
// resulting size.
func omitLargest(sections []*section, size, targetSize int64) int64 {
	for _, s := range slices.SortedStableFunc(slices.Values(sections), func(a, b *section) int { return cmp.Compare(b.size, a.size) }) {
		if savedBytes := s.size - s.headerSize - int64(len(omissionMarker)); size > targetSize && savedBytes > 0 {
			s.isOmitted, size = true, size-savedBytes
		}
	}
	return size
}
