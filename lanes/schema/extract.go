package schema

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// Extract returns the JSON value that is the whole of answer, bare or in one code fence. It rejects a
// value with any surrounding text, because that text may quote, negate or retract it, in any language.
func (s *Schema) Extract(answer string) (string, error) {
	text := trimFence(strings.TrimSpace(strings.TrimPrefix(answer, "\ufeff")))
	if !json.Valid([]byte(text)) {
		var isRepaired bool
		text, isRepaired = s.repairSyntax(text)
		if !isRepaired {
			return "", errors.New("the answer is not one JSON value with no text around it")
		}
	}
	err := s.validate(text)
	if err == nil {
		return text, nil
	}
	text = s.repairEnumCase(text)
	if s.validate(text) == nil {
		return text, nil
	}
	return "", err
}

func (s *Schema) validate(text string) error {
	var value any
	err := json.Unmarshal([]byte(text), &value)
	if err == nil {
		err = s.resolved.Validate(value)
	}
	if err != nil {
		return fmt.Errorf("its JSON does not fit the schema (%.300s)", strings.ReplaceAll(err.Error(), "validating root: ", ""))
	}
	if reencoded, _ := json.Marshal(value); countTokens(text) != countTokens(string(reencoded)) {
		return errors.New("its JSON gives a key twice")
	}
	return nil
}

func countTokens(text string) (count int) {
	for decoder := json.NewDecoder(strings.NewReader(text)); ; count++ {
		if _, err := decoder.Token(); err != nil {
			return count
		}
	}
}

// trimFence returns the content of text if that is one code fence or code span, and
// otherwise text. The only info strings that it removes are names of JSON's syntax.
func trimFence(text string) string {
	for _, marker := range []string{"`", "~"} {
		if !strings.HasPrefix(text, marker) || !strings.HasSuffix(text, marker) {
			continue
		}
		content := strings.TrimSpace(strings.Trim(text, marker))
		for _, language := range []string{"jsonc", "json5", "json", "javascript", "js", "text"} {
			if len(content) > len(language) && strings.EqualFold(content[:len(language)], language) {
				return strings.TrimSpace(content[len(language):])
			}
		}
		return content
	}
	return text
}
