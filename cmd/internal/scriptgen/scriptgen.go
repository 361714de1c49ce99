// Package scriptgen generates a tool's script from a program's help text. Help does not state which
// flags are read-only, so a generated script allows nothing: the user adds its allow-list rule.
package scriptgen

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"go.starlark.net/syntax"

	"cli-bridge/builtins/signature"
	"cli-bridge/lanes/output"
	"cli-bridge/runtime/allowlist"
	"cli-bridge/runtime/catalog"
)

// Generate returns a script for command, such as gh issue list. If allowed has a rule for command, the
// script has only that rule's flags. No parameter gets a name in reserved.
func Generate(command []string, help string, allowed *allowlist.List, reserved []string) (string, error) {
	help = strings.ReplaceAll(output.StripEscapes(help), "\r", "")
	parser := newHelpParser()
	options, commandLine := parser.parseOptions(help), strings.Join(command, " ")
	if len(options) == 0 {
		return "", fmt.Errorf("found no flags in the help text of %s, which begins: %s", commandLine, output.TruncateLine(help, 200))
	}
	hasOperands := parser.takesOperands(help, command)

	var script strings.Builder
	doc := syntax.Quote(cmp.Or(findSummary(help), "Run "+commandLine+"."), false)
	fmt.Fprintf(&script, "\"\"%s\"\"\n\n# A draft, from the help of %s. ", doc, commandLine)
	fmt.Fprintf(&script, "Review it, and save it in a workflows directory as %s.star.\n", catalog.ToolName(commandLine))
	if flags, hasRule := allowed.Flags(command); hasRule {
		var omitted []string
		options = slices.DeleteFunc(options, func(o option) bool {
			if !slices.Contains(flags, o.flag) {
				omitted = append(omitted, o.flag)
			}
			return !slices.Contains(flags, o.flag)
		})
		if omitted != nil {
			fmt.Fprintf(&script, "# These flags are omitted, because the allow-list rejects them: %s\n", strings.Join(omitted, " "))
		}
	} else {
		script.WriteString("# It runs only once this rule is in the setting exec.allow. First delete, there and below,\n" +
			"# each flag that writes, runs a program, reaches another host or prints a secret.\n#\n")
		fmt.Fprintf(&script, "#   %s\n", syntax.Quote(formatRule(commandLine, options, hasOperands), false))
	}
	script.WriteString("\nload(\"@presets//lib/commands.star\", \"flags\", \"output_of\", \"whole_lines\")\n\n")
	writeMain(&script, command, options, hasOperands, reserved)
	script.WriteString("\ndef render(output):\n    return whole_lines(output)\n")
	return script.String(), nil
}

func formatRule(commandLine string, options []option, hasOperands bool) string {
	terms := []string{commandLine}
	for _, o := range options {
		switch {
		case o.choices != nil:
			terms = append(terms, o.flag+"=<"+strings.Join(o.choices, "|")+">")
		case o.kind == signature.Bool:
			terms = append(terms, o.flag)
		case o.kind == signature.Int:
			terms = append(terms, o.flag+"=<number>")
		default:
			terms = append(terms, o.flag+"=")
		}
	}
	if hasOperands {
		terms = append(terms, "<path>...")
	}
	return strings.Join(terms, " ")
}

func writeMain(script *strings.Builder, command []string, options []option, hasOperands bool, reserved []string) {
	usedNames := slices.Concat(reserved, []string{"param", "flags", "output_of", "options", "operands"})
	var params, values []string
	for _, o := range options {
		name := chooseParameterName(o.flag, usedNames)
		usedNames = append(usedNames, name)
		params = append(params, fmt.Sprintf("\n        %s = %s", name, formatParamDeclaration(o)))
		values = append(values, fmt.Sprintf("        %q: %s,\n", o.flag, name))
	}
	argv := formatStringList(command) + " + flags(options)"
	if hasOperands {
		params = append(params, "\n        "+`operands = param.list("Positional arguments", default = [])`)
		argv += ` + (["--"] + operands if operands else [])`
	}
	fmt.Fprintf(script, "def main(%s):\n    options = {\n%s    }\n    return output_of(%s)\n", strings.Join(params, ","), strings.Join(values, ""), argv)
}

func chooseParameterName(flag string, usedNames []string) string {
	name := catalog.ToolName(strings.TrimLeft(flag, "-"))
	for {
		expr, _ := signature.Dialect.ParseExpr("", name, 0)
		if _, isName := expr.(*syntax.Ident); isName && !slices.Contains(usedNames, name) {
			return name
		}
		name = "flag_" + name
	}
}

func formatParamDeclaration(o option) string {
	defaultValue := cmp.Or(map[signature.Kind]string{signature.Bool: "False", signature.List: "[]"}[o.kind], "None")
	if o.choices != nil {
		defaultValue += ", choices = " + formatStringList(o.choices)
	}
	return fmt.Sprintf("param.%s(%s, default = %s)", o.kind, syntax.Quote(o.help, false), defaultValue)
}

func formatStringList(words []string) string {
	items := make([]string, len(words))
	for i, word := range words {
		items[i] = syntax.Quote(word, false)
	}
	return "[" + strings.Join(items, ", ") + "]"
}
