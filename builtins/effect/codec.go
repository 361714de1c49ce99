package effect

import (
	"io"
	"math"
	"sync"

	"github.com/fxamacker/cbor/v2"
)

// Effects are transmitted and stored as CBOR, because patches and command output need not be UTF-8, and JSON would
// alter them. The encoding is deterministic and omits empty fields, so adding a field changes no existing hash.
var (
	encoding = sync.OnceValue(func() cbor.EncMode {
		return must(cbor.EncOptions{Sort: cbor.SortCoreDeterministic, String: cbor.StringToByteString}.EncMode())
	})
	decoding = sync.OnceValue(func() cbor.DecMode {
		return must(cbor.DecOptions{
			ByteStringToString: cbor.ByteStringToStringAllowed,
			MaxArrayElements:   math.MaxInt32,
			MaxMapPairs:        math.MaxInt32,
		}.DecMode())
	})
)

func must[Mode any](mode Mode, err error) Mode {
	if err != nil {
		panic(err)
	}
	return mode
}

// Marshal encodes data as deterministic CBOR, preserving the bytes of strings.
func Marshal[T any](data T) ([]byte, error) { return encoding().Marshal(data) }

// Unmarshal is the inverse of Marshal.
func Unmarshal[T any](encoded []byte, data *T) error { return decoding().Unmarshal(encoded, data) }

// NewEncoder returns an encoder of a stream of plain data.
func NewEncoder(w io.Writer) *cbor.Encoder { return encoding().NewEncoder(w) }

// NewDecoder returns a decoder for the stream that [NewEncoder] writes.
func NewDecoder(r io.Reader) *cbor.Decoder { return decoding().NewDecoder(r) }
