package builtins

import (
	"embed"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"cli-bridge/builtins/suggest"
)

// personaFiles contains the prompt of each named role, as NAME.txt. The prompts are
// part of journal keys, so editing one makes resumed runs repeat their calls.
//
//go:embed personas/*.txt
var personaFiles embed.FS

// loadPersonas returns the prompt of each named role.
var loadPersonas = sync.OnceValue(func() map[string]string {
	personas := map[string]string{}
	entries, _ := personaFiles.ReadDir("personas") // embedded files are always readable
	for _, entry := range entries {
		prompt, _ := personaFiles.ReadFile("personas/" + entry.Name())
		personas[strings.TrimSuffix(entry.Name(), ".txt")] = strings.TrimSpace(string(prompt))
	}
	return personas
})

// prependRolePrompt returns prompt preceded by the persona named role. A role of several words is used as the
// persona itself.
func prependRolePrompt(role, prompt string) (string, error) {
	personas := loadPersonas()
	persona, isNamed := personas[strings.ToLower(strings.TrimSpace(role))]
	switch words := len(strings.Fields(role)); {
	case words == 0 || strings.TrimSpace(prompt) == "": // a persona must not hide that the prompt is empty
		return prompt, nil
	case words > 1:
		persona = role
	case !isNamed:
		names := slices.Sorted(maps.Keys(personas))
		return "", fmt.Errorf("unknown role %q%s; expected one of %s, or a sentence that describes a custom role",
			role, suggest.FormatHint(role, names), strings.Join(names, ", "))
	}
	return persona + "\n\n" + prompt, nil
}
