package catalog

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/bazel-contrib/buildtools/v10/build"
	"go.starlark.net/syntax"

	"cli-bridge/builtins/signature"
)

// Format returns a script in the standard layout.
func (t *Tool) Format() (string, error) {
	before, err := t.files.parseScript(t.Path)
	if err != nil {
		return "", err
	}
	source, _ := t.Source() // cached by parseScript
	masked, unmask := maskForBuildifier(source, before)
	file, err := build.ParseDefault(t.Path, []byte(masked))
	if err != nil {
		return "", fmt.Errorf("cannot format the script: the formatter does not support its syntax: %w", err)
	}
	formatted := unmask.Replace(string(build.FormatWithoutRewriting(file)))
	if after, err := signature.Dialect.Parse(t.Path, formatted, 0); err != nil || !slices.Equal(flattenSyntaxTree(before), flattenSyntaxTree(after)) {
		return "", fmt.Errorf("cannot format %s: formatting would change its syntax tree", t.Path)
	}
	return formatted, nil
}

// maskForBuildifier replaces the syntax that Bazel's formatter rejects or corrupts with placeholders.
// It returns the masked source, and a replacer that restores the original syntax.
func maskForBuildifier(source string, file *syntax.File) (string, *strings.Replacer) {
	maskPrefix := "_MASK"
	for strings.Contains(source, maskPrefix) {
		maskPrefix += "X"
	}
	maskedWhile, nameSuffix := "for "+maskPrefix+"_WHILE_ in ", maskPrefix+"_NAME_"
	masks := []string{maskedWhile, "while ", nameSuffix, ""}
	var lines [][]string                                                        // one element for each character, so that an edit shifts no column
	normalized := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(source) // Starlark accepts all three line endings
	for line := range strings.Lines(normalized + "\n") {
		lines = append(lines, strings.Split(line, ""))
	}
	startsInLiteral := map[int]bool{} // by line index
	charsFrom := func(pos syntax.Position) []string { return lines[pos.Line-1][pos.Col-1:] }
	isParenthesized := map[syntax.Expr]bool{}
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.WhileStmt:
			copy(charsFrom(node.While), []string{maskedWhile, "", "", "", ""})
		case *syntax.Ident:
			if node.Name == "cast" || node.Name == "isinstance" { // keywords in Bazel's parser
				charsFrom(node.NamePos)[len(node.Name)-1] += nameSuffix
			}
		case *syntax.Literal:
			start, end := node.Span()
			for line := start.Line; line < end.Line; line++ {
				startsInLiteral[int(line)] = true
			}
			// The formatter has no bytes literals, and would write non-ASCII text as octal escapes.
			if node.Token == syntax.BYTES || utf8.RuneCountInString(node.Raw) < len(node.Raw) && (start.Line == end.Line || !strings.HasPrefix(node.Raw, `"""`)) {
				mask := fmt.Sprintf(`"%s_%d_"`, maskPrefix, len(masks))
				insertedPrefix := strings.TrimSuffix(charsFrom(start)[0], node.Raw[:1])
				for at := start; at.Line < end.Line; at.Line, at.Col = at.Line+1, 1 {
					clear(charsFrom(at))
				}
				last := lines[end.Line-1][:end.Col-1]
				if start.Line == end.Line {
					last = last[start.Col-1:]
				}
				clear(last)
				charsFrom(start)[0], masks = insertedPrefix+mask, append(masks, mask, node.Raw)
			}
		case *syntax.ParenExpr:
			isParenthesized[node.X] = true
		case *syntax.TupleExpr:
			for _, item := range node.List { // a conditional here needs parentheses
				if _, isConditional := item.(*syntax.CondExpr); isConditional && !isParenthesized[node] {
					start, end := item.Span()
					if charsFrom(end)[0] == "]" { // the span of x[i] excludes the closing bracket
						end.Col++
					}
					charsFrom(start)[0], charsFrom(end)[0] = "("+charsFrom(start)[0], ")"+charsFrom(end)[0]
				}
			}
		}
		return true
	})
	for number, line := range lines {
		if !startsInLiteral[number] {
			expandTabs(line)
		}
	}
	return strings.Join(slices.Concat(lines...), ""), strings.NewReplacer(masks...)
}

// expandTabs replaces the leading tabs of line with spaces, using Starlark's tab stops of 8 columns.
func expandTabs(line []string) {
	for i, width := 0, 0; i < len(line) && (line[i] == " " || line[i] == "\t"); i++ {
		if line[i] == "\t" {
			line[i] = strings.Repeat(" ", 8-width%8)
		}
		width += len(line[i])
	}
}

// flattenSyntaxTree lists the nodes of file without positions and parentheses, to compare two layouts.
func flattenSyntaxTree(file *syntax.File) (nodes []string) {
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case nil, *syntax.ParenExpr:
		case *syntax.Literal:
			nodes = append(nodes, fmt.Sprint(node.Token, node.Value))
		case *syntax.Ident:
			nodes = append(nodes, node.Name)
		default:
			nodes = append(nodes, fmt.Sprintf("%T", node))
		}
		return true
	})
	return nodes
}
