package suggest

import (
	"strings"
	"testing"
)

func TestFindNearest_ReturnsCloseCandidateOnly(t *testing.T) {
	candidates := []string{"gpt", "gemini", "review_diff", "security_review", "go"}
	for name, expected := range map[string]string{
		"gemni":                    "gemini",
		"gtp":                      "gpt",
		"Review-Diff":              "review_diff",
		"secur":                    "security_review",
		"claude":                   "",
		"xy":                       "",
		strings.Repeat("g", 1<<20): "",
	} {
		if actual := FindNearest(name, candidates); actual != expected {
			t.Errorf("FindNearest(%.20q) = %q, expected %q", name, actual, expected)
		}
	}
}

func TestFormatHint_IsEmptyWithoutMatch(t *testing.T) {
	for name, expected := range map[string]string{"gemni": " (did you mean gemini?)", "claude": ""} {
		if actual := FormatHint(name, []string{"gemini"}); actual != expected {
			t.Errorf("FormatHint(%q) = %q, expected %q", name, actual, expected)
		}
	}
}
