//go:build !linux

package supervisor

// IsSandboxSupported reports whether a SandboxPolicy can be enforced. Only Linux has Landlock.
func IsSandboxSupported() bool { return false }

func canUserWrite(string) bool { return false }
