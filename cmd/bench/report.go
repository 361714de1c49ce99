package main

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"

	"cli-bridge/lanes/output"
)

// target is the minimum ratio of the best result of comparedRole to cli-bridge's.
type target struct {
	metric           quantity
	comparedRole     role
	minRatio         float64
	subtractBaseline bool // compare only the overhead above the program alone
}

// findBestResult returns the successful result of requestedRole with the lowest median.
func findBestResult(results []result, requestedRole role, metric quantity) (best result, found bool) {
	for _, r := range results {
		if r.role == requestedRole && r.hasSucceeded() && (!found || r.median(metric) < best.median(metric)) {
			best, found = r, true
		}
	}
	return best, found
}

// formatGoalRow returns the row of the goals table that reports whether results meet t.
func (t target) formatGoalRow(title string, results []result) string {
	selfResult, hasSelf := findBestResult(results, roleSelf, t.metric)
	otherResult, hasOther := findBestResult(results, t.comparedRole, t.metric)
	baselineResult, hasBaseline := findBestResult(results, roleBaseline, t.metric)
	if !hasSelf || !hasOther || t.subtractBaseline && !hasBaseline {
		return formatRow(title, "", "", "", fmt.Sprint(t.minRatio), "not measured")
	}
	selfMedian, otherMedian := selfResult.median(t.metric), otherResult.median(t.metric)
	if t.subtractBaseline {
		title += ", time added"
		selfMedian, otherMedian = selfMedian-baselineResult.median(t.metric), otherMedian-baselineResult.median(t.metric)
	}
	verdict := "missed"
	if otherMedian >= selfMedian*t.minRatio {
		verdict = "met"
	}
	unit := t.metric.unit
	return formatRow(title, formatNumber(selfMedian)+unit, fmt.Sprintf("%s%s, %s", formatNumber(otherMedian), unit, otherResult.name), fmt.Sprintf("%.2f", otherMedian/selfMedian), fmt.Sprint(t.minRatio), verdict)
}

func formatGoalsTable(rows []string) string {
	return "\nThe ratio is the other's figure over ours, so more is better.\n\n" +
		formatRow("Measure", "cli-bridge", "Best other", "Ratio", "Goal", "") + "|---|---|---|---|---|---|\n" + strings.Join(rows, "")
}

func formatResultsTable(title string, results []result) string {
	rows := []string{"\n", formatRow(title, "Median", "Middle half", "Samples"), "|---|---|---|---|\n"}
	for _, r := range results {
		if !r.hasSucceeded() {
			rows = append(rows, formatRow(r.name, "fails", strings.ReplaceAll(output.TruncateLine(fmt.Sprint(r.err), 300), "|", `\|`), ""))
			continue
		}
		var medians, spreads []string
		for _, metric := range []quantity{milliseconds, megabytes, private} {
			if slices.ContainsFunc(r.samples, func(s sample) bool { return metric.extract(s) > 0 }) {
				medians = append(medians, formatNumber(r.median(metric))+metric.unit)
				spreads = append(spreads, formatNumber(r.quantile(metric, 0.25))+"–"+formatNumber(r.quantile(metric, 0.75))+metric.unit)
			}
		}
		rows = append(rows, formatRow(r.name, strings.Join(medians, ", "), strings.Join(spreads, ", "), fmt.Sprint(len(r.samples))))
	}
	return strings.Join(rows, "")
}

func formatRow(cells ...string) string { return "| " + strings.Join(cells, " | ") + " |\n" }

func formatNumber(value float64) string {
	if value < 20 {
		return fmt.Sprintf("%.1f", value)
	}
	return fmt.Sprintf("%.0f", value)
}

// describeMachine returns the CPU model, platform and load average.
func describeMachine() string {
	cpus, _ := os.ReadFile("/proc/cpuinfo")
	_, model, _ := strings.Cut(string(cpus), "model name\t: ")
	model, _, _ = strings.Cut(model, "\n")
	loads, _ := os.ReadFile("/proc/loadavg")
	load, _, _ := strings.Cut(string(loads), " ")
	return fmt.Sprintf("%d cores of %s, %s/%s, %s; the load was %s at the start.", runtime.NumCPU(), model, runtime.GOOS, runtime.GOARCH, runtime.Version(), load)
}
