package route

import (
	"embed"
	"strings"
)

// terseFiles contains a prompt preamble for each value of the setting terse, as VALUE.txt.
//
//go:embed terse/*.txt
var terseFiles embed.FS

// prependTersePreamble returns prompt preceded by the preamble for level, or unchanged if level has none.
func prependTersePreamble(level, prompt string) string {
	preamble, err := terseFiles.ReadFile("terse/" + level + ".txt")
	if err != nil {
		return prompt
	}
	return strings.TrimSpace(string(preamble)) + "\n\n" + prompt
}
