package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"cli-bridge/lanes/lanetest"
)

const injectedMarkup = `</pre></details><img src=x id=planted><script>document.title="planted"</script>`

// writeReport returns the path of the HTML report of a run whose every text contains injectedMarkup.
func writeReport(t *testing.T) string {
	env := newTestEnv(t, "MARKUP="+injectedMarkup, `BUILD=echo "$MARKUP" > new.txt; echo "key sk-$(printf %030d 1)"`, "ASK=approve")
	env.writeFile("repo/app.txt", "app\n")
	output := env.runCommand(0, "run", filepath.Join(repoRoot, "docs/examples/race_fix.star"), injectedMarkup, "--check", `echo "tested $MARKUP"`)
	return strings.TrimSpace(env.runCommand(0, "runs", "report", requireMatch(t, output, runIDPattern)))
}

var reportPatterns = []string{
	`class="tag done approved"`, `class="bar build"`, `Fix this bug: &lt;/pre&gt;`, `tested &lt;/pre&gt;`, `<b>approve</b> won`,
	`class="added">(\+|&#43;)&lt;/pre&gt;`, `<td>a <span`, `key \[redacted\]`, `!<img`, `!<script`, `!sk-\d`, `!ZgotmplZ`, `!(src|href)="`,
}

func TestReport_EscapesMarkup(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile(writeReport(t))
	requireNoError(t, err)
	assertMatches(t, string(page), reportPatterns...)
}

func TestReport_RendersInChromium(t *testing.T) {
	t.Parallel()
	if !lanetest.Isolate(t, "chromium") {
		return
	}
	browser := exec.Command("chromium", "--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking", "--no-first-run",
		"--user-data-dir="+t.TempDir(), "--dump-dom", "file://"+writeReport(t))
	page, err := browser.Output()
	requireNoError(t, err)
	assertMatches(t, string(page), append(reportPatterns, `<title>race_fix · run_`)...)
}
