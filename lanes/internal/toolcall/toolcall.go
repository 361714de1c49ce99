// Package toolcall derives the vendor-neutral description of a tool call from its input and output.
// Its parameters of type any are decoded JSON values.
package toolcall

import (
	"cmp"
	"strings"

	"cli-bridge/lanes/internal/wire"
)

// Call describes a tool call. Its fields correspond to those of transcript.Event.
type Call struct {
	ID, Tool          string
	Command, Argument string
	Paths             []string // more than one for a patch of several files
}

// The keys that the CLIs use in a tool's input, each list in order of precedence.
var (
	commandKeys   = []string{"command", "cmd"}
	fileKeys      = []string{"file_path", "filePath", "path", "target_file", "absolute_path", "notebook_path"}
	directoryKeys = []string{"dir_path", "target_directory"}
	patchKeys     = []string{"patchText", "patch", "input"}
	queryKeys     = []string{"pattern", "query", "url"}
	// summaryKeys apply only to a tool that has none of the other keys.
	summaryKeys = []string{"description", "prompt", "task", "skill", "name"}
)

// New describes the call id of tool. input is an object, a string that encodes an object, or the tool's free-form text.
func New(id, tool string, input any) Call {
	call := Call{ID: id, Tool: tool}
	switch input := input.(type) {
	case map[string]any:
		call.parseInputObject(input)
	case string:
		if object := wire.Decode[map[string]any]([]byte(input)); object != nil {
			call.parseInputObject(object)
		} else if call.Paths = listPatchPaths(input); call.Paths == nil {
			call.Argument = input
		}
	}
	return call
}

func (c *Call) parseInputObject(input map[string]any) {
	file := findString(input, fileKeys)
	// An editor's "command" is an operation such as "view", and a subagent's is a slash command.
	if command := findString(input, commandKeys); command != "" && file == "" && input["prompt"] == nil {
		c.Command = command
		return
	}
	c.Argument, c.Paths = findString(input, queryKeys), listPatchPaths(findString(input, patchKeys))
	if path := cmp.Or(file, findString(input, directoryKeys)); path != "" {
		c.Paths = []string{path}
	}
	if c.HasDetails() || len(input) == 0 {
		return
	}
	c.Argument = findString(input, summaryKeys)
	if c.Argument == "" {
		c.Argument = wire.Encode(wire.Object(input))
	}
}

// HasDetails reports whether c has a command, a path or an argument.
func (c *Call) HasDetails() bool { return c.Command != "" || c.Argument != "" || len(c.Paths) > 0 }

// findString returns the value of the first of keys that is a non-empty string in object, or "".
func findString(object map[string]any, keys []string) string {
	for _, key := range keys {
		if value, _ := object[key].(string); value != "" {
			return value
		}
	}
	return ""
}

// listPatchPaths returns the files that patch, in the format of apply_patch, adds, updates, deletes or moves to.
func listPatchPaths(patch string) (paths []string) {
	for line := range strings.Lines(patch) {
		switch header, path, _ := strings.Cut(line, ": "); header {
		case "*** Add File", "*** Update File", "*** Delete File", "*** Move to":
			paths = append(paths, strings.TrimSpace(path))
		}
	}
	return paths
}

// ExtractText returns the text in content, which is a string, a content block or a list of blocks.
func ExtractText(content any) string {
	switch content := content.(type) {
	case string:
		return content
	case map[string]any:
		return cmp.Or(ExtractText(content["text"]), ExtractText(content["content"]))
	case []any:
		var texts []string
		for _, block := range content {
			if text := ExtractText(block); text != "" {
				texts = append(texts, text)
			}
		}
		return strings.Join(texts, "\n")
	}
	return ""
}
