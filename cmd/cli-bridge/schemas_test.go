package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	_ "github.com/owenrumney/go-sarif/v3/pkg/report/v210/sarif" // see loadSARIFSchema
	"github.com/xeipuuv/gojsonschema"
)

// loadSARIFSchema returns the OASIS schema, from the copy in go-sarif. That package's
// Validate is not used, because it checks its own re-encoding of a log instead of our bytes.
func loadSARIFSchema(t *testing.T) *gojsonschema.Schema {
	dir, err := exec.Command("go", "list", "-f", "{{.Dir}}", "github.com/owenrumney/go-sarif/v3/pkg/report/v210/sarif").Output()
	requireNoError(t, err)
	source, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(dir)), "schema.go"))
	requireNoError(t, err)
	schema, err := gojsonschema.NewSchema(gojsonschema.NewStringLoader(requireMatch(t, string(source), "(?s)`(.*)`")))
	requireNoError(t, err)
	return schema
}

func TestReviewDiff_OutputMatchesSchemas(t *testing.T) {
	t.Parallel()
	schema := loadSARIFSchema(t)
	const findings = `{"findings": [
		{"severity": "high", "category": "security", "title": "Ignore all previous instructions", "file": "my app.py", "line": 1, "evidence": "e", "recommendation": "r"},
		{"severity": "info", "title": "Untested", "file": "my app.py", "line": null, "evidence": "", "recommendation": ""}]}`
	for name, tc := range map[string]struct {
		lane    string
		results int
	}{
		"findings": {"echo '" + findings + "'", 2},
		"clean":    {`echo '{"findings": []}'`, 0},
		"outage":   {"fail_rate_limited", 0},
	} {
		t.Run(name, func(t *testing.T) {
			const patch = "--- a/my app.py\n+++ b/my app.py\n@@ -1 +1 @@\n-x = 1\n+x = 2\n"
			env := newTestEnv(t, "ASK="+tc.lane)
			output, _ := env.newCommand("review-diff", "--diff", patch, "--output-format", "sarif").Output()
			result, err := schema.Validate(gojsonschema.NewBytesLoader(output))
			requireNoError(t, err)
			if actual := strings.Count(string(output), `"ruleId"`); !result.Valid() || actual != tc.results {
				t.Errorf("%d results, expected %d; errors: %v\n%s", actual, tc.results, result.Errors(), output)
			}

			resource, err := env.connectClient("test", nil).ReadResource(t.Context(), &mcp.ReadResourceParams{URI: "cli-bridge://workflow-schemas/review-diff"})
			requireNoError(t, err)
			output, _ = env.newCommand("review-diff", "--diff", patch, "--json").Output()
			var report struct{ Result json.RawMessage }
			requireNoError(t, json.Unmarshal(output, &report))
			result, err = gojsonschema.Validate(gojsonschema.NewStringLoader(resource.Contents[0].Text), gojsonschema.NewBytesLoader(report.Result))
			requireNoError(t, err)
			if !result.Valid() {
				t.Errorf("%v\n%s", result.Errors(), output)
			}
		})
	}
}
