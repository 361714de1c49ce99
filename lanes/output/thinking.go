package output

import "strings"

// thinkingTags are the opening and closing tags between which models write their reasoning.
var thinkingTags = [][2]string{
	{"<think>", "</think>"}, {"<thinking>", "</thinking>"}, {"<thought>", "</thought>"}, {"<reasoning>", "</reasoning>"},
	{"[THINK]", "[/THINK]"}, {"◁think▷", "◁/think▷"}, {"<seed:think>", "</seed:think>"},
}

// StripThinking returns answer without the reasoning that precedes it. That is each
// leading block in tags, or the text up to a closing tag whose opening tag was part of
// the server's prompt template. A block that is never closed leaves "".
func StripThinking(answer, prompt string) string {
	if rest, found := cutThinkingBlock(answer); found {
		for found {
			rest, found = cutThinkingBlock(rest)
		}
		return rest
	}
	for _, tags := range thinkingTags {
		before, after, found := strings.Cut(answer, tags[1])
		// If prompt contains the tag, the answer may be quoting it along with the text after it.
		if found && !strings.Contains(before, tags[0]) && !strings.Contains(prompt, tags[1]) && !isMention(before, after) {
			return strings.TrimLeft(after, " \t\r\n")
		}
	}
	return answer
}

func cutThinkingBlock(text string) (rest string, found bool) {
	for _, tags := range thinkingTags {
		if block, isOpened := strings.CutPrefix(strings.TrimLeft(text, " \t\r\n"), tags[0]); isOpened {
			_, rest, _ = strings.Cut(block, tags[1])
			return strings.TrimLeft(rest, " \t\r\n"), true
		}
	}
	return text, false
}

// isMention reports whether the tag between before and after is part of the answer:
// in a code fence, in quotes, or a word of a sentence.
func isMention(before, after string) bool {
	lineBefore := before[strings.LastIndexByte(before, '\n')+1:]
	lineAfter, _, _ := strings.Cut(after, "\n")
	inFence := strings.Count("\n"+before, "\n```")%2 == 1
	inQuotes := strings.Count(lineBefore, "`")%2 == 1 && strings.Contains(lineAfter, "`") ||
		strings.Count(strings.ReplaceAll(lineBefore, `\"`, ""), `"`)%2 == 1 && strings.Contains(lineAfter, `"`) ||
		strings.HasSuffix(lineBefore, "'") && strings.HasPrefix(lineAfter, "'")
	if inFence || inQuotes {
		return true
	}
	followsWord := strings.TrimSpace(lineBefore) != "" && strings.HasSuffix(lineBefore, " ")
	return followsWord && (strings.TrimSpace(lineAfter) != "" || strings.TrimSpace(after) == "")
}
