package builtins

import (
	"fmt"
	"strconv"
	"strings"

	"go.starlark.net/starlark"
)

// formatMarkdown renders the result of a script that defines no render function. EncodeJSON must have accepted
// value, so that it contains no cycle and no failed reply.
func formatMarkdown(value starlark.Value) string {
	if value == starlark.None {
		return ""
	}
	return formatMarkdownAtLevel(value, 2)
}

func formatMarkdownAtLevel(value starlark.Value, level int) string {
	switch value := value.(type) {
	case starlark.String:
		return string(value)
	case starlark.NoneType:
		return "none"
	case starlark.Bool:
		return strconv.FormatBool(bool(value))
	case laneValue:
		return value.lane.Key
	case *replyValue:
		return value.reply.Text
	case *commandValue:
		return strings.TrimSpace(value.formatExitStatus() + "\n\n" + formatCodeBlock(value.result.Output, ""))
	case *diffValue:
		if value.diff.Patch == "" {
			return "no changes"
		}
		return fmt.Sprintf("%s, saved as %s\n\n%s", value.formatStat(), value.diff.Path, formatCodeBlock(value.diff.Patch, "diff"))
	}
	if entries, _ := listJSONMembers(value); entries != nil {
		return formatMarkdownMembers(entries, level)
	}
	var items valueList
	if items.Unpack(value) != nil {
		return value.String()
	}
	if len(items) == 0 {
		return "none"
	}
	lines := make([]string, len(items))
	for i, item := range items {
		lines[i] = "- " + strings.ReplaceAll(strings.TrimRight(formatMarkdownAtLevel(item, level+1), "\n"), "\n", "\n  ")
	}
	return strings.Join(lines, "\n")
}

// formatMarkdownMembers renders each single-line member as a line, followed by a section for each other member.
func formatMarkdownMembers(entries []jsonMember, level int) string {
	var lines, sections []string
	for _, e := range entries {
		body := strings.TrimRight(formatMarkdownAtLevel(e.value, level+1), "\n")
		if strings.Contains(body, "\n") || strings.HasPrefix(body, "- ") || strings.HasPrefix(body, "**") {
			sections = append(sections, fmt.Sprintf("%s %s\n\n%s", strings.Repeat("#", min(level, 6)), e.name, body))
		} else {
			lines = append(lines, fmt.Sprintf("**%s:** %s", e.name, body))
		}
	}
	if lines != nil {
		sections = append([]string{strings.Join(lines, "\n")}, sections...)
	}
	return strings.Join(sections, "\n\n")
}

// formatCodeBlock returns body as a fenced code block whose delimiter is longer than any backtick sequence in
// body.
func formatCodeBlock(body, info string) string {
	longest, runLength := 2, 0
	for i := range len(body) {
		runLength++
		if body[i] != '`' {
			runLength = 0
		}
		longest = max(longest, runLength)
	}
	delimiter := strings.Repeat("`", longest+1)
	return delimiter + info + "\n" + strings.TrimSuffix(body, "\n") + "\n" + delimiter
}

func formatCodeFence(call *BuiltinCall) (starlark.Value, error) {
	var body, info string
	if err := call.Unpack("text", &body, "info?", &info); err != nil {
		return nil, err
	}
	return NewString(formatCodeBlock(body, strings.Join(strings.Fields(strings.ReplaceAll(info, "`", "")), " "))), nil
}
