// Command cli-bridge runs Starlark workflows across the AI coding CLIs that are
// installed, from a terminal or as an MCP server.
package main

import (
	"os"

	"cli-bridge/cmd/internal/terminal"
)

func main() { os.Exit(terminal.Main(os.Args[1:])) }
