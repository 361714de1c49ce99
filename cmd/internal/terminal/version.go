package terminal

import (
	"cmp"
	"fmt"
	goruntime "runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// release is the version of a release build. The linker sets it.
var release string

func newVersionCommand() *cobra.Command {
	return &cobra.Command{Use: "version", Short: "Print the version, the commit and the Go toolchain.", Run: func(*cobra.Command, []string) {
		fmt.Println("cli-bridge", getVersion())
		buildSettings := map[string]string{}
		for _, setting := range readBuildInfo().Settings {
			buildSettings[setting.Key] = setting.Value
		}
		if commit := buildSettings["vcs.revision"]; buildSettings["vcs.modified"] == "true" {
			fmt.Printf("commit %s of %s, with uncommitted changes\n", commit, buildSettings["vcs.time"])
		} else if commit != "" {
			fmt.Printf("commit %s of %s\n", commit, buildSettings["vcs.time"])
		}
		fmt.Printf("%s %s/%s\n", goruntime.Version(), goruntime.GOOS, goruntime.GOARCH)
	}}
}

func getVersion() string { return cmp.Or(release, readBuildInfo().Main.Version, "(devel)") }

func readBuildInfo() *debug.BuildInfo {
	info, _ := debug.ReadBuildInfo()
	return cmp.Or(info, &debug.BuildInfo{})
}
