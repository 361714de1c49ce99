package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"cli-bridge/builtins/reference"
	"cli-bridge/builtins/signature"
	"cli-bridge/presets"
	"cli-bridge/runtime"
	"cli-bridge/runtime/config"
	"cli-bridge/runtime/tools"
)

const derivedMarker = "<!-- The rest is derived from the code: go test ./cmd/cli-bridge -run Derived -update -->\n"

// TestDerivedDocs_MatchCode compares each generated reference page with its source. -update rewrites the pages.
func TestDerivedDocs_MatchCode(t *testing.T) {
	for page, render := range map[string]func(*testing.T) string{
		"builtins.md": renderBuiltinsPage, "settings.md": renderSettingsPage, "commands.md": renderCommandsPage, "tools.md": renderToolsPage,
	} {
		t.Run(page, func(t *testing.T) {
			path := filepath.Join(repoRoot, "docs", "reference", page)
			actual, err := os.ReadFile(path)
			requireNoError(t, err)
			preamble, _, _ := strings.Cut(string(actual), derivedMarker)
			expected := preamble + derivedMarker + render(t)
			if *update {
				requireNoError(t, os.WriteFile(path, []byte(expected), 0o666))
			} else if expected != string(actual) {
				t.Errorf("docs/reference/%s is out of date: %s", page, derivedMarker)
			}
		})
	}
}

func renderBuiltinsPage(*testing.T) string {
	var page strings.Builder
	writeFunction := func(prefix string, f reference.Function) {
		line := fmt.Sprintf("- **`%s%s`**`(%s)`", prefix, f.Name, f.Params)
		if f.Returns != "None" && f.Returns != "Any" {
			line += " → " + strings.NewReplacer("[", " of ", "]", "").Replace(f.Returns)
		}
		fmt.Fprintln(&page, strings.TrimSuffix(line+". "+f.Doc, ". "))
	}
	for _, section := range reference.Sections {
		fmt.Fprintf(&page, "\n## %s\n\n", section.Title)
		for _, f := range section.Functions {
			writeFunction("", f)
		}
		for _, kind := range section.Types {
			var fields []string
			for _, field := range kind.Fields {
				fields = append(fields, strings.TrimSuffix(fmt.Sprintf("`.%s` (%s)", field.Name, field.Doc), " ()"))
			}
			fmt.Fprintf(&page, "\n%s\n", strings.Join(strings.Fields(fmt.Sprintf("**%s.** %s %s", kind.Name, kind.Doc, strings.Join(fields, ", "))), " "))
			if kind.Methods != nil {
				page.WriteString("\n")
			}
			for _, method := range kind.Methods {
				writeFunction(".", method)
			}
		}
	}
	return page.String()
}

func renderSettingsPage(*testing.T) string {
	var page strings.Builder
	page.WriteString("\n| key | variable | default | meaning |\n|---|---|---|---|\n")
	for _, setting := range new(config.Settings).ListSettings() {
		defaultValue := strings.ReplaceAll("`"+setting.Default+"`", ":", "` `")
		fmt.Fprintf(&page, "| `%s` | `%s` | %s | %s |\n", setting.Key, setting.Variable(), strings.TrimPrefix(defaultValue, "``"), setting.Help)
	}
	return page.String()
}

// renderCommandsPage returns the help of each subcommand that is not a tool.
func renderCommandsPage(t *testing.T) string {
	env := newTestEnv(t)
	listSubcommands := func(heading string, args ...string) (names []string) {
		list := requireMatch(t, env.runCommand(0, append(args, "--help")...), heading+`:\n((?:  .*\n)+)`)
		for line := range strings.Lines(list) {
			names = append(names, strings.Join(append(args, strings.Fields(line)[0]), " "))
		}
		return names
	}
	var page strings.Builder
	for _, name := range append(listSubcommands("Additional Commands"), listSubcommands("Available Commands", "runs")...) {
		if name == "help" || name == "runs" {
			continue
		}
		help := env.runCommand(0, append(strings.Fields(name), "--help")...)
		about, usage, _ := strings.Cut(help, "\nUsage:\n")
		usage = regexp.MustCompile(`(?m)^ +-h, --help .*\n|^Use "cli-bridge .*\n`).ReplaceAllString(usage, "")
		usage = strings.TrimSpace(strings.TrimSuffix(strings.TrimSpace(usage), "Flags:"))
		fmt.Fprintf(&page, "\n## %s\n\n%s\n```text\n%s\n```\n", name, escapeMarkdown(about), usage)
	}
	return page.String()
}

func renderToolsPage(t *testing.T) string {
	env := newTestEnv(t)
	for _, name := range []string{"HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME"} {
		t.Setenv(name, env.resolvePath("home"))
	}
	engine, err := runtime.NewEngine(presets.Files, tools.All())
	requireNoError(t, err)
	defer engine.Close()
	workspace, err := engine.Open(env.resolvePath("repo"), "")
	requireNoError(t, err)

	var index []string
	var page strings.Builder
	for _, tool := range workspace.Catalog.Tools() {
		sig, err := tool.Signature()
		requireNoError(t, err)
		index = append(index, fmt.Sprintf("[%s](#%[1]s)", tool.Name))
		fmt.Fprintf(&page, "\n## %s\n\n%s\n", tool.Name, escapeMarkdown(strings.TrimSpace(sig.Doc)))
		var tags []string
		if file, isScript := strings.CutPrefix(tool.Path, signature.Presets); isScript {
			tags = append(tags, fmt.Sprintf("[script](../../presets/%s)", file))
		}
		if sig.Writes {
			tags = append(tags, "writes")
		}
		if !sig.Tool {
			tags = append(tags, "terminal only")
		}
		if tags != nil {
			fmt.Fprintf(&page, "\n*%s*\n", strings.Join(tags, " · "))
		}
		if len(sig.Params) > 0 {
			page.WriteString("\n| parameter | type | default | meaning |\n|---|---|---|---|\n")
		}
		for _, p := range sig.Params {
			page.WriteString(formatParameterRow(p))
		}
	}
	return "\n" + strings.Join(index, " ·\n") + "\n" + page.String()
}

func formatParameterRow(p signature.Param) string {
	kind, defaultValue, help := string(p.Kind), "", escapeMarkdown(p.Help)
	if p.Kind == signature.List {
		kind += " of " + string(p.Items)
	}
	if p.Choices != nil {
		var choices []string
		for _, choice := range p.Choices {
			if word := signature.FormatValue(choice); word != "" {
				choices = append(choices, "`"+word+"`")
			}
		}
		kind = strings.Join(choices, ", ")
	}
	if p.Required() {
		defaultValue = "required"
	} else if p.HasDefault() {
		defaultValue = "`" + strings.TrimSuffix(signature.FormatValue(p.Default), ".0") + "`"
	}
	if p.CLIOnly {
		help += " *(terminal only)*"
	}
	return fmt.Sprintf("| `%s` | %s | %s | %s |\n", p.Name, kind, defaultValue, help)
}

// escapeMarkdown escapes the characters of plain text that Markdown would interpret.
var escapeMarkdown = strings.NewReplacer("*", `\*`, "<", `\<`, "|", `\|`).Replace
