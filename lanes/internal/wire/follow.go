package wire

import (
	"io"
	"os"
)

// LogFollower reads files while another process appends lines to them. Its zero value is ready.
type LogFollower struct {
	logByPath map[string]*followedLog
}

type followedLog struct {
	offset int64
	lines  LineWriter // keeps an incomplete last line
}

// ReadNewLines calls handle for each complete line of the file at path that no earlier call has
// read. It does nothing if the file cannot be read. handle must not retain line.
func (f *LogFollower) ReadNewLines(path string, handle func(line []byte)) {
	file, err := os.Open(path)
	if err != nil {
		return
	}
	defer file.Close()
	if f.logByPath == nil {
		f.logByPath = map[string]*followedLog{}
	}
	if f.logByPath[path] == nil {
		f.logByPath[path] = &followedLog{}
	}
	log := f.logByPath[path]
	if _, err := file.Seek(log.offset, io.SeekStart); err != nil {
		return
	}
	log.lines.OnLine = handle
	byteCount, _ := io.Copy(&log.lines, file) // after an error, the next call continues at offset
	log.offset += byteCount
}
