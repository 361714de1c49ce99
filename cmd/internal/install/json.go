package install

import (
	"bytes"
	"encoding/json"

	"cli-bridge/runtime/jsonedit"
)

// jsonFormat is JSON with comments and trailing commas. Its value is the key that lists the servers.
type jsonFormat string

func (f jsonFormat) key() string { return string(f) }

func (jsonFormat) decode(text string) (settings object, err error) {
	root, err := jsonedit.Parse(jsonedit.EnsureRootObject(text))
	if err != nil {
		return nil, err
	}
	root.Standardize()
	decoder := json.NewDecoder(bytes.NewReader(root.Pack()))
	decoder.UseNumber()
	return settings, decoder.Decode(&settings)
}

func (f jsonFormat) set(text string, _, entry object) (string, error) {
	if entry != nil {
		return jsonedit.Set(jsonedit.EnsureRootObject(text), nil, f.key(), object{ServerName: entry})
	}
	text, err := jsonedit.Remove(text, []string{f.key()}, ServerName)
	if err != nil || !jsonedit.IsEmptyObject(text, []string{f.key()}) {
		return text, err
	}
	return jsonedit.Remove(text, nil, f.key())
}
