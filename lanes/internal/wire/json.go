// Package wire has the encodings that the protocols share: JSON lines, HTTP
// requests, image files and token counts.
package wire

import (
	"bytes"
	"encoding/json"
	"io"
	"os"
)

// Object is an outgoing JSON object. A []byte value is encoded as base64.
type Object map[string]any

// Encode returns data as JSON. An encoded string is also a valid TOML string.
func Encode[Data string | []string | Object | []Object](data Data) string {
	encoded, _ := json.Marshal(data)
	return string(encoded)
}

// Decode parses the JSON in line, ignoring errors. A field of an unexpected type
// stays empty, because other kinds of event use the same names.
func Decode[Event any](line []byte) (event Event) {
	_ = json.Unmarshal(line, &event)
	return event
}

// ReadEventLog calls handle for each line of the JSON Lines file at path whose
// "type" is eventType. It does nothing if the file cannot be read.
func ReadEventLog[Event any](path, eventType string, handle func(Event)) {
	type header struct {
		Type string `json:"type"`
	}
	file, err := os.Open(path)
	if err != nil {
		return
	}
	defer file.Close()
	quotedType := []byte(Encode(eventType))
	_, _ = io.Copy(&LineWriter{OnLine: func(line []byte) {
		if bytes.Contains(line, quotedType) && Decode[header](line).Type == eventType {
			handle(Decode[Event](line))
		}
	}}, file)
}
