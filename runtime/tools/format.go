package tools

import (
	"fmt"
	"strings"
	"text/tabwriter"
	"time"
)

// formatTable aligns rows, whose first is the header. If there is only the header, it returns emptyText.
func formatTable(rows [][]string, emptyText string) string {
	if len(rows) == 1 {
		return emptyText
	}
	var out strings.Builder
	writer := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		fmt.Fprintln(writer, strings.Join(row, "\t"))
	}
	_ = writer.Flush() // a write to memory cannot fail
	return out.String()
}

// formatAge returns a duration such as "5m3s ago" for a time in the last 24 hours, and otherwise its date.
func formatAge(t time.Time) string {
	if age := time.Since(t); age < 24*time.Hour {
		return age.Round(time.Second).String() + " ago"
	}
	return "on " + t.Format(time.DateOnly)
}
