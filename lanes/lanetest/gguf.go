package lanetest

import (
	"bytes"
	"encoding/binary"
	"math"
)

const (
	ggufVersion   = 3
	ggufAlignment = 32

	ggufTensorOfFloat32 = 0
)

// The types of a metadata value.
const (
	ggufUint32  = 4
	ggufInt32   = 5
	ggufFloat32 = 6
	ggufString  = 8
	ggufArray   = 9
)

// A ggufFile collects a model's metadata and tensors in the format that ollama loads.
type ggufFile struct {
	metadata ggufBuffer
	keys     int
	tensors  []ggufTensor
}

type ggufTensor struct {
	name    string
	shape   []int
	weights []float32
}

func (f *ggufFile) beginValue(key string, valueType uint32) {
	f.keys++
	f.metadata.putString(key)
	f.metadata.putUint32(valueType)
}

func (f *ggufFile) beginArray(key string, elementType uint32, length int) {
	f.beginValue(key, ggufArray)
	f.metadata.putUint32(elementType)
	f.metadata.putSize(length)
}

func (f *ggufFile) setUint32(key string, value uint32) {
	f.beginValue(key, ggufUint32)
	f.metadata.putUint32(value)
}

func (f *ggufFile) setFloat32(key string, value float32) {
	f.beginValue(key, ggufFloat32)
	f.metadata.putUint32(math.Float32bits(value))
}

func (f *ggufFile) setString(key, value string) {
	f.beginValue(key, ggufString)
	f.metadata.putString(value)
}

func (f *ggufFile) setStrings(key string, values []string) {
	f.beginArray(key, ggufString, len(values))
	for _, value := range values {
		f.metadata.putString(value)
	}
}

func (f *ggufFile) setInt32s(key string, values []int32) {
	f.beginArray(key, ggufInt32, len(values))
	for _, value := range values {
		f.metadata.putUint32(uint32(value))
	}
}

// addTensor returns the new tensor's weights for the caller to fill. The first
// dimension of the shape is the length of a row.
func (f *ggufFile) addTensor(name string, shape ...int) []float32 {
	size := 1
	for _, dimension := range shape {
		size *= dimension
	}
	weights := make([]float32, size)
	f.tensors = append(f.tensors, ggufTensor{name, shape, weights})
	return weights
}

func (f *ggufFile) encode() []byte {
	var header, data ggufBuffer
	header.WriteString("GGUF")
	header.putUint32(ggufVersion)
	header.putSize(len(f.tensors))
	header.putSize(f.keys)
	header.Write(f.metadata.Bytes())
	for _, tensor := range f.tensors {
		header.putString(tensor.name)
		header.putUint32(uint32(len(tensor.shape)))
		for _, dimension := range tensor.shape {
			header.putSize(dimension)
		}
		header.putUint32(ggufTensorOfFloat32)
		header.putSize(data.Len())
		for _, weight := range tensor.weights {
			data.putUint32(math.Float32bits(weight))
		}
		data.align()
	}
	header.align()
	return append(header.Bytes(), data.Bytes()...)
}

type ggufBuffer struct{ bytes.Buffer }

func (b *ggufBuffer) putUint32(n uint32) { b.Write(binary.LittleEndian.AppendUint32(nil, n)) }

func (b *ggufBuffer) putSize(n int) { b.Write(binary.LittleEndian.AppendUint64(nil, uint64(n))) }

func (b *ggufBuffer) putString(s string) {
	b.putSize(len(s))
	b.WriteString(s)
}

func (b *ggufBuffer) align() {
	for b.Len()%ggufAlignment != 0 {
		b.WriteByte(0)
	}
}
