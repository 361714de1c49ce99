//go:build unix

package command

func findShell() string { return "/bin/sh" }
