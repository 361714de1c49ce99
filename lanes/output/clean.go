package output

import (
	"encoding/json"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode"
)

// escapePattern matches a control sequence, a string command such as a window title, or a short
// escape. The usual library for this adds 15 ms to every process start.
var escapePattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)|[ -/]*[0-~])?`)
})

// StripEscapes removes terminal escape sequences, and nothing else.
func StripEscapes(text string) string {
	if !strings.Contains(text, "\x1b") {
		return text
	}
	return escapePattern().ReplaceAllLiteralString(text, "")
}

// Sanitize makes text safe to display to a user or a host: it returns valid UTF-8 without terminal
// control characters, and with secrets redacted.
func Sanitize(text string) string {
	if isPrintableASCII(text) { // much faster than strings.Map
		return Redact(text)
	}
	return Redact(strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' && r != '\r' {
			return -1
		}
		return r
	}, cursorMovementEscaper.Replace(stripEscapesKeepingText(text))))
}

// stripEscapesKeepingText removes terminal escape sequences, but escapes a string command, whose text could be code in a patch.
func stripEscapesKeepingText(text string) string {
	if !strings.Contains(text, "\x1b") {
		return text
	}
	return escapePattern().ReplaceAllStringFunc(text, func(sequence string) string {
		if len(sequence) > 2 && strings.ContainsRune("]PX^_", rune(sequence[1])) {
			return EscapeNonPrintable(sequence)
		}
		return ""
	})
}

// cursorMovementEscaper escapes the characters with which text could overwrite or reverse its line:
// a carriage return that is not part of CRLF, and the bidirectional overrides.
var cursorMovementEscaper = strings.NewReplacer("\r\n", "\r\n", "\r", `\r`, "\u202d", `\u202d`, "\u202e", `\u202e`)

// isPrintableASCII reports whether text has only printable ASCII characters, newlines and tabs.
func isPrintableASCII(text string) bool {
	for i := range len(text) {
		if c := text[i]; (c < ' ' || c > '~') && c != '\n' && c != '\t' {
			return false
		}
	}
	return true
}

// EscapeNonPrintable replaces each character that could hide or move text with its escape sequence,
// and removes nothing. Use it for approval prompts, where a redaction could hide part of a command.
func EscapeNonPrintable(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) || r == '\n' || r == '\t' {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return out.String()
}

// TruncateLine returns text sanitized and on one line. If that exceeds limit bytes, it is truncated
// and ends with "…".
func TruncateLine(text string, limit int) string {
	// Truncate after redaction, which would not recognize a partial key.
	line := strings.Join(strings.Fields(Sanitize(Head(text, limit+4096))), " ")
	if len(line) > limit {
		return Head(line, limit) + "…"
	}
	return line
}

// MapJSON applies change to each string in document, including keys. The result is valid JSON if
// document is.
func MapJSON(document string, change func(string) string) string {
	var out strings.Builder
	for previous := ""; ; {
		start := strings.IndexByte(document, '"')
		if start < 0 {
			return out.String() + document
		}
		decoder := json.NewDecoder(strings.NewReader(document[start:]))
		var text string
		if decoder.Decode(&text) != nil {
			return out.String() + document
		}
		end := start + int(decoder.InputOffset())
		changed := change(text)
		// Some values are recognizable as secrets only by their key, so pass both to change.
		if prefix := previous + `="`; strings.TrimSpace(document[:start]) == ":" && isSecretName(previous) && change(prefix+text+`"`) == prefix+redacted+`"` {
			changed = redacted
		}
		previous = text
		if changed == text {
			out.WriteString(document[:end])
		} else {
			encoded, _ := json.Marshal(changed)
			out.WriteString(document[:start] + string(encoded))
		}
		document = document[end:]
	}
}
