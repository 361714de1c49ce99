package terminal

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"cli-bridge/lanes/output"
	"cli-bridge/runtime"
	"cli-bridge/runtime/job"
)

// testReport is the output of the command test.
type testReport struct {
	Passed int                  `json:"passed"`
	Failed int                  `json:"failed"`
	Files  []runtime.TestedFile `json:"files"`

	verbose bool
}

func (a *app) newTestCommand() *cobra.Command {
	var report testReport
	var pattern string
	cmd := &cobra.Command{
		Use:   "test [FILE|DIRECTORY ...]",
		Short: "Run *_test.star files on scripted lanes, at no cost.",
		Long: "Run *_test.star files on scripted lanes, at no cost: no model is asked, and no command is run.\n" +
			"The default is every test in your workflow directory and the project's. @presets// selects the built-in tests.",
		RunE: func(_ *cobra.Command, paths []string) error { return a.runTests(paths, pattern, &report) },
	}
	flags := cmd.Flags()
	flags.StringVar(&pattern, "run", "", "Run only the tests whose names match this regular expression")
	flags.BoolVarP(&report.verbose, "verbose", "v", false, "Also list the tests that pass, with their logs")
	flags.BoolVar(&a.asJSON, "json", false, "Print one JSON object")
	a.addCwdFlag(flags)
	return cmd
}

// runTests runs the tests in paths whose names match pattern, and prints report.
func (a *app) runTests(paths []string, pattern string, report *testReport) error {
	nameFilter, err := regexp.Compile(pattern)
	if err != nil {
		return job.Usagef("--run: %w", err)
	}
	w, err := a.openWorkspace()
	if err != nil {
		return err
	}
	files, err := w.ListTestFiles(paths)
	if err != nil {
		return err
	}
	for _, file := range files {
		tested := runtime.RunScriptTests(a.ctx, w, file, nameFilter.MatchString)
		if a.ctx.Err() != nil {
			a.exitCode = exitInterrupted
			return nil //nolint:nilerr // the exit code reports the interrupt
		}
		if relativePath, err := filepath.Rel(w.Dir, tested.Path); err == nil && filepath.IsLocal(relativePath) {
			tested.Path = relativePath
		}
		text := report.addFile(tested)
		if !a.asJSON {
			fmt.Print(output.Sanitize(text))
		}
	}
	if report.Failed > 0 {
		a.exitCode = exitFailed
	} else if report.Passed == 0 {
		return job.Usagef("no test name matches --run %s", pattern)
	}
	if a.asJSON {
		return json.NewEncoder(os.Stdout).Encode(report)
	}
	fmt.Printf("%d passed, %d failed\n", report.Passed, report.Failed)
	return nil
}

// addFile adds the results of file to r, and returns them as text.
func (r *testReport) addFile(file runtime.TestedFile) string {
	indent := func(text string) string { return "    " + strings.ReplaceAll(text, "\n", "\n    ") + "\n" }
	r.Files = append(r.Files, file)
	if file.Error != "" {
		r.Failed++
		return fmt.Sprintf("FAIL %s\n%s", file.Path, indent(file.Error))
	}
	var text strings.Builder
	failedCount := 0
	for _, test := range file.Tests {
		switch {
		case test.Error != "":
			failedCount++
			fmt.Fprintf(&text, "FAIL %s: %s\n%s", file.Path, test.Name, indent(test.Error))
		case r.verbose:
			fmt.Fprintf(&text, "ok   %s: %s\n", file.Path, test.Name)
		default:
			continue
		}
		for _, line := range test.Logs {
			text.WriteString(indent("log: " + line))
		}
	}
	r.Passed, r.Failed = r.Passed+len(file.Tests)-failedCount, r.Failed+failedCount
	if failedCount == 0 && len(file.Tests) > 0 && !r.verbose {
		fmt.Fprintf(&text, "ok   %s (%d)\n", file.Path, len(file.Tests))
	}
	return text.String()
}
