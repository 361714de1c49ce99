package worktree

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"strconv"
	"strings"
)

// readRemoteConfig returns the checkout's remotes and upstream branches as git config text, for commands
// such as git merge-base @{u} HEAD. Credentials are removed from HTTP URLs, and pushing is disabled.
func (c *Checkout) readRemoteConfig(ctx context.Context) (config []byte) {
	if c.gitDir == "" {
		return nil
	}
	settings, _ := newUserGit(c.Root).listRecords(ctx, "config", "-z", "--local", "--get-regexp", `^(remote\..+\.(url|fetch)|branch\..+\.(remote|merge))$`) // exits with 1 if there are none
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, "\n")
		section, rest, _ := strings.Cut(key, ".")
		subsection, name := rest[:strings.LastIndex(rest, ".")], rest[strings.LastIndex(rest, ".")+1:]
		if parsed, err := url.Parse(value); err == nil && name == "url" && strings.HasPrefix(parsed.Scheme, "http") {
			parsed.User = nil
			value = parsed.String()
		}
		if !strconv.CanBackquote(subsection + value) { // git supports only some of the escapes that %q writes
			continue
		}
		config = fmt.Appendf(config, "[%s %q]\n\t%s = %q\n", section, subsection, name, value)
		if name == "url" {
			config = fmt.Appendf(config, "\tpushurl = %s\n", os.DevNull)
		}
	}
	return config
}
