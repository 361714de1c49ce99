package terminal

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/spf13/cobra"

	"cli-bridge/cmd/internal/scriptgen"
	"cli-bridge/runtime/allowlist"
	"cli-bridge/runtime/job"
	"cli-bridge/runtime/workspace"
)

const (
	helpTimeout  = 15 * time.Second
	maxHelpBytes = 1 << 20
)

func (a *app) newDraftCommand() *cobra.Command {
	var fromStdin bool
	cmd := &cobra.Command{
		Use:   "draft PROGRAM [SUBCOMMAND ...]",
		Short: "Print a draft of a tool's script, from a program's --help.",
		Long: "Print a draft of a tool's script, from a program's --help.\n\n" +
			"The command is run only with --help. No file is saved, and exec_allow is not changed.",
		Example: "  cli-bridge draft helm list > ~/.config/cli-bridge/workflows/helm_list.star\n  git tag -h 2>&1 | cli-bridge draft git tag --stdin",
	}
	cmd.RunE = func(_ *cobra.Command, command []string) error {
		isInvalid := func(arg string) bool {
			return arg == "" || arg[0] == '-' || strings.ContainsFunc(arg, unicode.IsSpace)
		}
		if len(command) == 0 || slices.ContainsFunc(command, isInvalid) {
			return job.Usagef("draft: got %q, expected a program and its subcommands as separate arguments, without flags, as in: cli-bridge draft helm list", command)
		}
		w, err := a.openWorkspace()
		if err != nil {
			return err
		}
		allowed, err := allowlist.New(allowlist.Programs(), w.Config.ExecAllow)
		if err != nil {
			return err
		}
		help, err := readHelp(a.ctx, command, fromStdin)
		if err != nil {
			return err
		}
		reserved := []string{"help", "json", "quiet", "mock", "detach", "resume"}
		for _, option := range workspace.RunOptions {
			reserved = append(reserved, option.Name)
		}
		script, err := scriptgen.Generate(command, help, allowed, reserved)
		if err != nil {
			return err
		}
		_, err = os.Stdout.WriteString(script)
		return err
	}
	cmd.Flags().BoolVar(&fromStdin, "stdin", false, "Read the help from stdin, and run nothing")
	return cmd
}

// readHelp returns the help text of command, by running it or, if fromStdin is true, from stdin.
func readHelp(ctx context.Context, command []string, fromStdin bool) (string, error) {
	if fromStdin {
		text, err := io.ReadAll(io.LimitReader(os.Stdin, maxHelpBytes))
		return string(text), err
	}
	flag := "--help"
	if command[0] == "git" { // git --help opens the man page
		flag = "-h"
	}
	ctx, cancel := context.WithTimeout(ctx, helpTimeout)
	defer cancel()
	program := exec.CommandContext(ctx, command[0], append(slices.Clone(command[1:]), flag)...)
	program.Env, program.WaitDelay = append(os.Environ(), "LC_ALL=C", "NO_COLOR=1", "COLUMNS=200"), time.Second
	text, err := program.CombinedOutput()
	if err != nil && (len(text) == 0 || ctx.Err() != nil) { // many programs exit with a non-zero code after printing their help
		return "", fmt.Errorf("%s %s: %w", strings.Join(command, " "), flag, err)
	}
	return string(text), nil
}
