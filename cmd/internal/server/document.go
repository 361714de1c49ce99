package server

import (
	"encoding/json"
	"fmt"
	"strings"

	"cli-bridge/lanes/output"
	"cli-bridge/runtime/job"
)

// minElidedBytes is the length up to which formatRawJSON keeps every string, such as a path or a message.
const minElidedBytes = 200

// formatRawJSON returns the JSON that a raw script rendered, without a status line. If it exceeds inline_max_chars,
// its longest strings are replaced by the path of the complete document, so that its structure is unchanged.
func (f resultFormatter) formatRawJSON(report job.Report) string {
	document := output.MapJSON(report.Text, output.Redact)
	if notices := f.listNotices(report); notices != nil {
		encoded, _ := json.Marshal(notices)
		withNotices := strings.Replace(document, "{", `{"notices":`+string(encoded)+",", 1)
		if withNotices == document || !json.Valid([]byte(withNotices)) {
			return f.formatJSON(report)
		}
		document = withNotices
	}
	if len(document) <= f.settings.InlineMaxChars {
		return document
	}
	path := f.saveOutput(report, "result.json", document)
	for limit := max(minElidedBytes, f.settings.InlineMaxChars); limit >= minElidedBytes; limit /= 2 {
		elided := output.MapJSON(document, func(text string) string {
			if len(text) <= limit {
				return text
			}
			return fmt.Sprintf("[%d bytes omitted: see %s]", len(text), path)
		})
		if len(elided) <= f.settings.InlineMaxChars {
			return elided
		}
	}
	return f.formatJSON(report)
}
