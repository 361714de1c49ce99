package worktree

// removeExtendedAttributes does nothing on Windows.
func removeExtendedAttributes(string) {}
