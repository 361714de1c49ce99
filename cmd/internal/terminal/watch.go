package terminal

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"cli-bridge/runtime/history"
	"cli-bridge/runtime/job"
)

func (a *app) newWatchCommand() *cobra.Command {
	return &cobra.Command{Use: "watch", Short: "Print the progress of every running run, until none is left.", RunE: func(_ *cobra.Command, args []string) error {
		if len(args) > 0 {
			return job.Usagef("runs watch takes no argument; to follow one run: cli-bridge runs tail %s", args[0])
		}
		s, err := a.engine.Store()
		if err != nil {
			return err
		}
		runCount, err := history.Watch(a.ctx, s, os.Stdout)
		if runCount == 0 && err == nil {
			fmt.Fprintln(os.Stderr, "No run is running.")
		}
		return err
	}}
}
