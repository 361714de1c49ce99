// Bench compares cli-bridge with other MCP bridges, and with the CLIs alone.
//
//	go run ./cmd/bench [-dir DIR] [-only PATTERN] [-rounds N]
//
// It installs the pinned peers and CLIs, and then runs them interleaved, in a network
// namespace that has only loopback, against a fake model that answers immediately.
// It needs Linux, npm and micromamba, and prints Markdown.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"regexp"
	"syscall"

	"cli-bridge/lanes/lanetest"
)

func main() {
	log.SetFlags(0)
	log.SetPrefix("bench: ")
	dir := flag.String("dir", ".ci/tools/bench", "where to install the peers and the CLIs")
	only := flag.String("only", "", "run only the benchmarks whose title matches this pattern")
	rounds := flag.Int("rounds", 9, "number of measured rounds per benchmark")
	flag.Parse()
	titlePattern, err := regexp.Compile("(?i)" + *only)
	switch {
	case err != nil:
	case *rounds < 1:
		err = errors.New("-rounds must be at least 1")
	case lanetest.Isolated():
		err = runBenchmarks(titlePattern, *rounds)
	default:
		err = installAndIsolate(*dir)
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		os.Exit(exit.ExitCode()) // the child has printed the error
	}
	if err != nil {
		log.Fatal(err)
	}
}

func installAndIsolate(dir string) error {
	if err := install(dir); err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	child := exec.Command(self, os.Args[1:]...)
	child.Stdout, child.Stderr = os.Stdout, os.Stderr
	return lanetest.RunIsolated(child)
}

func runBenchmarks(titlePattern *regexp.Regexp, rounds int) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	fmt.Println(describeMachine())
	var goals []string
	for _, bench := range listBenchmarks() {
		if !titlePattern.MatchString(bench.title) || ctx.Err() != nil {
			continue
		}
		e := newBenchEnv(ctx, rounds)
		results := bench.run(e)
		e.close()
		fmt.Print(formatResultsTable(bench.title, results))
		for _, t := range bench.targets {
			goals = append(goals, t.formatGoalRow(bench.title, results))
		}
	}
	fmt.Print(formatGoalsTable(goals))
	return ctx.Err()
}
