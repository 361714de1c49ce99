package gate

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

// RunOnCurrentOutputs runs a test command so that it does not use build outputs from before the patch.
// run(true) runs it without those outputs. If that fails, run(false) runs it with them, and UsedStaleOutput
// is set if the command depends on one that it did not rebuild.
func RunOnCurrentOutputs(run func(removesStale bool) (Attempt, error)) (Attempt, error) {
	withoutStale, err := run(true)
	if err != nil || withoutStale.HasPassed() || withoutStale.Command.TimedOut || len(withoutStale.StaleOutputs) == 0 {
		return withoutStale, err
	}
	withStale, err := run(false)
	if err != nil || withStale.HasRebuiltOutputs {
		return withStale, err
	}
	withStale.UsedStaleOutput = findMissingOutput(withoutStale)
	if withStale.UsedStaleOutput == "" && withStale.HasPassed() {
		withStale.UsedStaleOutput = withoutStale.StaleOutputs[0]
	}
	return withStale, nil
}

// findMissingOutput returns a stale output that the command's output reports as missing, or "".
func findMissingOutput(attempt Attempt) string {
	for line := range strings.Lines(attempt.Command.Output) {
		if !missingFilePattern().MatchString(line) && !strings.Contains(line, "ImportError") && !strings.Contains(line, "No module named") {
			continue
		}
		index := slices.IndexFunc(attempt.StaleOutputs, func(file string) bool {
			module, isPython := strings.CutSuffix(path.Base(file), ".py")
			return mentionsPath(line, file) || isPython && mentionsPath(strings.ReplaceAll(line, ".", " "), module)
		})
		if index >= 0 {
			return attempt.StaleOutputs[index]
		}
	}
	return ""
}

func describeStaleOutput(file string) string {
	return fmt.Sprintf("the test command reads %s, which was built before the patch, and does not rebuild it; add the build or install step to the command", file)
}
