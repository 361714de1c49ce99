package terminal

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"strings"
	"sync"

	"github.com/mattn/go-isatty"

	"cli-bridge/lanes/output"
	"cli-bridge/runtime/job"
)

// askOnTerminal prompts on the controlling terminal until the user answers yes or no.
// It returns job.ErrNoUser if stderr is not a terminal, at the end of input, or when ctx ends.
func askOnTerminal(ctx context.Context, question string) (bool, error) {
	if !isatty.IsTerminal(os.Stderr.Fd()) {
		return false, job.ErrNoUser
	}
	tty, err := openTerminal() // stdin may supply an argument
	if err != nil {
		return false, job.ErrNoUser
	}
	closeTerminal := sync.OnceFunc(func() { tty.Close() })
	defer closeTerminal()
	defer context.AfterFunc(ctx, closeTerminal)()
	fmt.Fprintf(tty, "\n%s\n", output.EscapeNonPrintable(question))
	for lines := bufio.NewScanner(tty); ; {
		fmt.Fprint(tty, "yes or no? ")
		if !lines.Scan() {
			return false, job.ErrNoUser
		}
		switch strings.ToLower(strings.TrimSpace(lines.Text())) {
		case "y", "yes":
			return true, nil
		case "n", "no":
			return false, nil
		}
	}
}
