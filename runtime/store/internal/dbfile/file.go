// Package dbfile reads the rows of a SQLite file page by page, following
// https://sqlite.org/fileformat.html. SQLite refuses a whole file for a corrupt header, and
// a whole table for a corrupt root page, and the driver lacks its recovery extension.
package dbfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
)

const (
	headerSize      = 100
	defaultPageSize = 4096
	walHeaderSize   = 32
	frameHeaderSize = 24
)

// File is a database with the committed part of its write-ahead log. It is only read.
type File struct {
	main, wal  *os.File
	walOffsets map[uint32]int64 // of each page's latest content
	pageSize   int
	pageCount  uint32
}

// Open opens the database at path. It succeeds even if the content is corrupt.
func Open(path string) (*File, error) {
	main, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	f := &File{main: main, pageSize: defaultPageSize, walOffsets: map[uint32]int64{}}
	f.wal, err = os.Open(path + "-wal")
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		main.Close()
		return nil, err
	}
	info, err := main.Stat()
	if err != nil {
		f.Close()
		return nil, err
	}
	if header := f.readHeader(); header != nil {
		// The page size may be corrupt, so use it only if it agrees with the header's page count.
		size := int(header[16])<<8 | int(header[17])<<16
		if isPageSize(size) && int64(size)*int64(binary.BigEndian.Uint32(header[28:])) == info.Size() {
			f.pageSize = size
		}
	}
	f.pageCount = uint32((info.Size() + int64(f.pageSize) - 1) / int64(f.pageSize))
	if f.wal != nil {
		f.indexWAL()
	}
	return f, nil
}

// Close closes the files.
func (f *File) Close() {
	f.main.Close()
	if f.wal != nil {
		f.wal.Close()
	}
}

func isPageSize(size int) bool { return size >= 512 && size <= 65536 && size&(size-1) == 0 }

// readHeader returns the database header, or nil if it is corrupt.
func (f *File) readHeader() []byte {
	if page := f.readPageUnchecked(1); bytes.HasPrefix(page, []byte("SQLite format 3\x00")) {
		return page[:headerSize]
	}
	return nil
}

// ReadUserVersion returns the header's user_version, or 0 if the header is corrupt.
func (f *File) ReadUserVersion() int64 {
	if header := f.readHeader(); header != nil {
		return int64(int32(binary.BigEndian.Uint32(header[60:])))
	}
	return 0
}

// readPage returns a page, or nil if it is beyond the end, incomplete or unreadable.
func (f *File) readPage(number uint32) []byte {
	if number == 0 || number > f.pageCount {
		return nil
	}
	return f.readPageUnchecked(number)
}

func (f *File) readPageUnchecked(number uint32) []byte {
	source, offset := f.main, int64(number-1)*int64(f.pageSize)
	if walOffset, ok := f.walOffsets[number]; ok {
		source, offset = f.wal, walOffset
	}
	page := make([]byte, f.pageSize)
	if _, err := source.ReadAt(page, offset); err != nil {
		return nil
	}
	return page
}

// indexWAL finds the frames up to the last commit whose salt and checksum are valid.
func (f *File) indexWAL() {
	header := make([]byte, walHeaderSize)
	if _, err := io.ReadFull(f.wal, header); err != nil || int(binary.BigEndian.Uint32(header[8:])) != f.pageSize {
		return
	}
	var order binary.ByteOrder = binary.LittleEndian
	if header[3]&1 == 1 {
		order = binary.BigEndian
	}
	var sum0, sum1 uint32
	addToChecksum := func(data []byte) {
		for ; len(data) > 0; data = data[8:] {
			sum0 += order.Uint32(data) + sum1
			sum1 += order.Uint32(data[4:]) + sum0
		}
	}
	addToChecksum(header[:24])
	uncommitted, frame := map[uint32]int64{}, make([]byte, frameHeaderSize+f.pageSize)
	for offset := int64(walHeaderSize); ; offset += int64(len(frame)) {
		if _, err := io.ReadFull(f.wal, frame); err != nil || !bytes.Equal(frame[8:16], header[16:24]) {
			return
		}
		addToChecksum(frame[:8])
		addToChecksum(frame[frameHeaderSize:])
		if binary.BigEndian.Uint32(frame[16:]) != sum0 || binary.BigEndian.Uint32(frame[20:]) != sum1 {
			return
		}
		uncommitted[binary.BigEndian.Uint32(frame)] = offset + frameHeaderSize
		if pageCount := binary.BigEndian.Uint32(frame[4:]); pageCount != 0 { // a commit
			maps.Copy(f.walOffsets, uncommitted)
			clear(uncommitted)
			f.pageCount = pageCount
		}
	}
}
