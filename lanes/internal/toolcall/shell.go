package toolcall

import (
	"cmp"
	"path"
	"slices"
	"strings"
)

// UnwrapShell returns the script in a command line such as /bin/bash -lc 'script'. It returns any other commandLine unchanged.
func UnwrapShell(commandLine string) string {
	return cmp.Or(FindScript(splitWords(commandLine)), commandLine)
}

// FindScript returns the script that args pass to a shell, or "" if they run another program or have further arguments.
func FindScript(args []string) string {
	if len(args) < 3 {
		return ""
	}
	program := strings.TrimSuffix(path.Base(strings.ReplaceAll(args[0], `\`, "/")), ".exe")
	flags := strings.Join(args[1:len(args)-1], " ")
	if !slices.Contains([]string{"sh", "bash", "zsh", "dash", "pwsh", "powershell"}, program) ||
		!slices.Contains([]string{"-c", "-lc", "-Command", "-NoProfile -Command"}, flags) {
		return ""
	}
	return args[len(args)-1]
}

// splitWords splits commandLine at unquoted spaces and removes POSIX quoting. It returns nil if a quote is not closed.
func splitWords(commandLine string) (words []string) {
	var word []byte
	var openQuote byte
	for i := 0; i < len(commandLine); i++ {
		c := commandLine[i]
		isEscape := c == '\\' && i+1 < len(commandLine) &&
			(openQuote == 0 || openQuote == '"' && strings.IndexByte("$`\"\\", commandLine[i+1]) >= 0)
		switch {
		case isEscape:
			i++
			word = append(word, commandLine[i])
		case openQuote != 0 && c == openQuote:
			openQuote = 0
		case openQuote == 0 && (c == '\'' || c == '"'):
			openQuote = c
		case openQuote == 0 && c == ' ':
			words, word = append(words, string(word)), nil
		default:
			word = append(word, c)
		}
	}
	if openQuote != 0 {
		return nil
	}
	return append(words, string(word))
}
