package worktree

import (
	"path"
	"slices"
	"strings"
)

var (
	// secretFilePatterns match the base names of files that usually contain credentials and no code.
	secretFilePatterns = []string{
		"*.env", ".env.*", ".env-*", ".env_*", "*.env.local", ".envrc", ".envrc.*", ".dev.vars", ".secrets",
		"id_rsa*", "id_dsa*", "id_ecdsa*", "id_ed25519*", "*_rsa", "*_ed25519",
		"*.pem", "*.key", "*.p8", "*.p12", "*.pfx", "*.ppk", "*.jks", "*.keystore", "*.kdbx",
		".netrc", "_netrc", ".npmrc", ".pypirc", ".pgpass", ".my.cnf", ".htpasswd", ".git-credentials", ".vault-token", "kubeconfig", "*.kubeconfig",
		"credentials", "*credentials.json", "client_secret*.json", "*service?account*.json", "secrets.json", "secrets.yaml", "secrets.yml", "secrets.toml",
		"*.tfvars", "*.tfstate", "*.tfstate.backup",
	}
	// publicExtensions identify a template, a public key or source code. They override secretFilePatterns.
	publicExtensions = []string{".example", ".sample", ".template", ".dist", ".pub", ".md", ".go", ".py", ".js", ".ts", ".rs", ".rb", ".sh", ".c"}
)

// isSecretFile reports whether the slash-separated path is named like a file of credentials.
func isSecretFile(file string) bool {
	name := strings.ToLower(path.Base(file))
	return !slices.Contains(publicExtensions, path.Ext(name)) && slices.ContainsFunc(secretFilePatterns, func(pattern string) bool {
		matches, _ := path.Match(pattern, name)
		return matches
	})
}
