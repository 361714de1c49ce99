package builtins

import (
	"fmt"
	"hash/crc32"
	"testing"
)

// A persona is part of the journal key of each call that uses it, so its bytes must not change.
func TestPrependRolePrompt_PersonasAreUnchanged(t *testing.T) {
	for role, expected := range map[string]string{
		"reviewer":   "debd162a",
		"security":   "62db92b2",
		"planner":    "b55d1a32",
		"devil":      "0e03b859",
		"architect":  "ddb7b1fb",
		"oracle":     "9ff8f592",
		"simplifier": "a9625ba9",
	} {
		prompt, err := prependRolePrompt(role, "task")
		if actual := fmt.Sprintf("%08x", crc32.ChecksumIEEE([]byte(prompt))); err != nil || actual != expected {
			t.Errorf("role %s: prompt %q has checksum %s (error %v), expected %s", role, prompt, actual, err, expected)
		}
	}
}
