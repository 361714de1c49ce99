package sandbox

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"cli-bridge/lanes/fsutil"
	"cli-bridge/lanes/supervisor"
)

// newTestPolicy returns the policy for a checkout and a home directory inside tempDir.
func newTestPolicy(t *testing.T) (sandboxPolicy supervisor.SandboxPolicy, tempDir string) {
	if !supervisor.IsSandboxSupported() {
		t.Skip("this system has no Landlock")
	}
	tempDir = fsutil.RealPath(t.TempDir())
	for _, dir := range []string{"home/data", "home/.cargo/bin", "home/.cargo/registry", "checkout/.cache", "other"} {
		if err := os.MkdirAll(filepath.Join(tempDir, dir), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("HOME", tempDir+"/home")
	t.Setenv("GOCACHE", tempDir+"/checkout/.cache")
	t.Setenv("PIP_CACHE_DIR", tempDir+"/home")
	policy := Policy{Protected: []string{tempDir + "/checkout"}, Writable: []string{tempDir + "/home/data"}}
	policy.CreateCaches(tempDir + "/checkout")
	return policy.NewSandboxPolicy(), tempDir
}

func TestNewSandboxPolicy_AllowsOnlyListedPaths(t *testing.T) {
	sandboxPolicy, tempDir := newTestPolicy(t)
	for path, expected := range map[string]bool{
		"home/.bashrc": true, "home/.cargo/bin/x": true, "checkout/x": true, "checkout/.cache/x": true, "new": true,
		"home/.cache/tool": false, "home/.cargo/registry/x": false, "home/data/x": false, "other/x": false,
	} {
		if actual := sandboxPolicy.DeniesWrite(filepath.Join(tempDir, path)); actual != expected {
			t.Errorf("DeniesWrite(%s) = %t, expected %t", path, actual, expected)
		}
	}
}

func TestFindDenial_ExtractsDeniedPath(t *testing.T) {
	sandboxPolicy, tempDir := newTestPolicy(t)
	for output, expected := range map[string]string{
		"/bin/sh: 1: cannot create TOP/home/x: Permission denied":                                 "TOP/home/x",
		"bash: line 1: TOP/home/x: Permission denied":                                             "TOP/home/x",
		"mkdir: cannot create directory ‘TOP/home/a b’: Permission denied":                        "TOP/home/a b",
		"PermissionError: [Errno 13] Permission denied: 'TOP/home/x'":                             "TOP/home/x",
		"Error: EACCES: permission denied, rename 'TOP/other/a' -> 'TOP/home/x'":                  "TOP/home/x",
		"    a_test.go:12: open TOP/home/x: permission denied":                                    "TOP/home/x",
		"java.io.FileNotFoundException: TOP/home/x (Permission denied)":                           "TOP/home/x",
		"error: failed to create `TOP/home/x`\n\nCaused by:\n  Permission denied (os error 13)\n": "TOP/home/x",
		"touch: cannot touch '../home/x': Permission denied":                                      "TOP/home/x",
		"/bin/sh: 1: ./check.sh: Permission denied":                                               "",
		"open TOP/other/x: permission denied":                                                     "",
		"read TOP/home/x\nFAIL":                                                                   "",
	} {
		var actual string
		if denial := FindDenial(sandboxPolicy, tempDir+"/other", strings.ReplaceAll(output, "TOP", tempDir)); denial != nil {
			actual = strings.Replace(denial.Path, tempDir, "TOP", 1)
		}
		if actual != expected {
			t.Errorf("%q returned the path %q, expected %q", output, actual, expected)
		}
	}
}
