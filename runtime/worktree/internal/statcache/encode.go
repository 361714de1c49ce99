package statcache

import (
	"encoding/binary"
	"errors"
	"io/fs"
)

// headerSize is the encoded size of a path length and a FileStat. The path follows them.
const headerSize = 40

// MarshalBinary encodes the listing in a fixed layout, which is several times faster than a
// reflection-based encoder.
func (l Listing) MarshalBinary() ([]byte, error) {
	order := binary.LittleEndian
	data := order.AppendUint32(make([]byte, 0, 4+len(l)*2*headerSize), uint32(len(l)))
	for _, entry := range l {
		data = order.AppendUint32(order.AppendUint32(data, uint32(len(entry.Path))), uint32(entry.Mode))
		for _, number := range [...]uint64{uint64(entry.Size), uint64(entry.Modified), uint64(entry.Changed), entry.Inode} {
			data = order.AppendUint64(data, number)
		}
		data = append(data, entry.Path...)
	}
	return data, nil
}

var errCorrupt = errors.New("cannot decode the cached file listing: the data is truncated or corrupt")

// UnmarshalBinary decodes the output of MarshalBinary. It returns an error if data is truncated.
func (l *Listing) UnmarshalBinary(data []byte) error {
	order := binary.LittleEndian
	if len(data) < 4 || int(order.Uint32(data)) > len(data)/headerSize {
		return errCorrupt
	}
	*l = make(Listing, order.Uint32(data))
	text, offset := string(data), 4 // all paths are substrings of one allocation
	for i := range *l {
		header := data[offset:]
		if len(header) < headerSize || len(header)-headerSize < int(order.Uint32(header)) {
			return errCorrupt
		}
		start := offset + headerSize
		offset = start + int(order.Uint32(header))
		(*l)[i] = Entry{text[start:offset], FileStat{
			Mode: fs.FileMode(order.Uint32(header[4:])), Size: int64(order.Uint64(header[8:])),
			Modified: int64(order.Uint64(header[16:])), Changed: int64(order.Uint64(header[24:])), Inode: order.Uint64(header[32:]),
		}}
	}
	return nil
}
