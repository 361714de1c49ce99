package terminal

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"cli-bridge/builtins/signature"
	"cli-bridge/runtime/job"
	"cli-bridge/runtime/workspace"
)

// parseCommandLine parses line as a tool's command does, and formats the arguments as sorted name=values pairs.
func parseCommandLine(params []signature.Param, line string) (string, error) {
	args, flags := signature.Args{}, pflag.NewFlagSet("", pflag.ContinueOnError)
	addParamFlags(flags, params, args)
	if err := flags.Parse(joinFlagValues(flags, strings.Fields(line))); err != nil {
		return "", err
	}
	err := bindPositionals(&signature.Signature{Params: params}, args, flags.Args())
	var pairs []string
	for name, arg := range args {
		pairs = append(pairs, name+"="+strings.Join(arg.Strings, "|"))
	}
	slices.Sort(pairs)
	return strings.Join(pairs, ", "), err
}

func TestParseCommandLine_BindsFlagsAndPositionals(t *testing.T) {
	t.Parallel()
	params := []signature.Param{
		workspace.NewRequiredParam("lane", signature.Lane, ""), workspace.NewOptionalParam("task", signature.String, ""),
		workspace.NewOptionalParam("fast", signature.Bool, ""), workspace.NewOptionalParam("timeout_s", signature.Float, ""),
		workspace.NewOptionalParam("files", signature.List, ""), workspace.AsyncOption,
	}
	for line, expected := range map[string]string{
		"gpt fix the bug":          "lane=gpt, task=fix the bug",
		"fix it --lane gpt":        "lane=gpt, task=fix it",
		"gpt --fast False fix":     "fast=False, lane=gpt, task=fix",
		"gpt --fast fix":           "fast=true, lane=gpt, task=fix",
		"gpt --task fix fast":      "fast=true, lane=gpt, task=fix",
		"gpt -- --fast false":      "lane=gpt, task=--fast false",
		"--task --fast":            "task=--fast",
		"--timeout 5 --detach":     "async=true, timeout_s=5",
		"--timeout_s=5":            "timeout_s=5",
		"--files a.go --files b.c": "files=a.go|b.c",
	} {
		if actual, err := parseCommandLine(params, line); actual != expected || err != nil {
			t.Errorf("%q binds %q with error %v, expected %q", line, actual, err, expected)
		}
	}
	if _, err := parseCommandLine(params, "gpt --task fix extra"); !errors.As(err, new(job.UsageError)) || !strings.Contains(err.Error(), `"extra"`) {
		t.Errorf("error = %v, expected a usage error that names the extra argument", err)
	}
}

func TestCutFirstPositional_SkipsRunOptionValues(t *testing.T) {
	t.Parallel()
	for line, expected := range map[string]string{
		"--cwd dir jury task":      "jury [--cwd dir task]",
		"--dry-run --json jury":    "jury [--dry-run --json]",
		"--max_calls=3 jury":       "jury [--max_calls=3]",
		"--resume run_1234 --help": " [--resume run_1234 --help]",
	} {
		name, rest := cutFirstPositional(strings.Fields(line))
		if actual := fmt.Sprint(name, " ", rest); actual != expected {
			t.Errorf("cutFirstPositional(%q) = %q, expected %q", line, actual, expected)
		}
	}
}

func TestReadStdinInto_RejectsTwoStdinValues(t *testing.T) {
	t.Parallel()
	args := signature.Args{"task": {Strings: []string{"-"}}, "diff": {Strings: []string{"-"}}}
	if err := readStdinInto(args, 100); !errors.As(err, new(job.UsageError)) {
		t.Errorf("error = %v, expected a usage error", err)
	}
}
