package install

import (
	"fmt"
	"strings"

	"cli-bridge/runtime/jsonedit"
	"cli-bridge/runtime/textfile"
)

// format is the syntax of a settings file in which all servers are listed under one key.
type format interface {
	key() string
	decode(text string) (object, error)
	// set returns text with the server's entry changed from old to entry. nil means no entry. Lines end
	// with \n.
	set(text string, old, entry object) (string, error)
}

// settingsFile is a host's settings file at the time it was read.
type settingsFile struct {
	format format
	path   string
	text   string // empty if there is no file
	entry  object // the server's entry, or nil
	others object // all other settings
}

// readSettings returns the host's file that has the server's entry, or else the first non-empty
// one, or else the first.
func (h Host) readSettings() (selected *settingsFile, err error) {
	for _, path := range h.Files {
		f, err := readSettingsFile(path, h.format)
		if err != nil {
			return nil, fmt.Errorf("cannot read the host settings in %s: %w", path, err)
		}
		if selected == nil || selected.entry == nil && (f.entry != nil || selected.text == "" && f.text != "") {
			selected = f
		}
	}
	return selected, nil
}

func readSettingsFile(path string, format format) (*settingsFile, error) {
	text, err := textfile.ReadRaw(path)
	if err != nil {
		return nil, err
	}
	f := &settingsFile{format: format, path: path, text: text}
	f.entry, f.others, err = f.splitEntry(text)
	return f, err
}

// splitEntry decodes text into the server's entry and all other settings.
func (f *settingsFile) splitEntry(text string) (entry, others object, err error) {
	others, err = f.format.decode(strings.TrimPrefix(text, textfile.ByteOrderMark))
	if err != nil {
		return nil, nil, err
	}
	key := f.format.key()
	value, present := others[key]
	servers, isObject := value.(object)
	if present && !isObject {
		return nil, nil, fmt.Errorf("%s must be an object that maps server names to entries", key)
	}
	value, present = servers[ServerName]
	entry, isObject = value.(object)
	if present && !isObject {
		return nil, nil, fmt.Errorf("the entry %s in %s must be an object", ServerName, key)
	}
	delete(servers, ServerName)
	if len(servers) == 0 {
		delete(others, key)
	}
	return entry, others, nil
}

// withEntry returns the file's text with the server's entry replaced, or removed if entry is nil. It
// decodes the result to verify that no other setting changed.
func (f *settingsFile) withEntry(entry object) (string, error) {
	text, err := textfile.Edit(f.text, func(text string) (string, error) { return f.format.set(text, f.entry, entry) })
	if err != nil {
		return "", err
	}
	if actual, others, err := f.splitEntry(text); err != nil || !isEqualJSON(actual, entry) || !isEqualJSON(others, f.others) {
		return "", fmt.Errorf("cannot edit %s safely: the syntax used for %s is not supported; edit the entry %s manually", f.path, f.format.key(), ServerName)
	}
	return text, nil
}

func isEqualJSON[T any](a, b T) bool { return jsonedit.Encode(a, "", "") == jsonedit.Encode(b, "", "") }
