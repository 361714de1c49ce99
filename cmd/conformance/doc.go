// Package conformance proves each built-in lane against its real CLI, through
// the cli-bridge command, on a scripted model in a network that has only loopback.
// It has only tests: docs/reference/lanes.md describes how to run them.
package conformance
