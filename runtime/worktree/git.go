package worktree

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// gitRunner runs git with a working directory, an environment and configuration overrides. Its with methods
// return a modified copy.
type gitRunner struct {
	dir    string
	env    []string
	config [][2]string
}

// newUserGit returns a runner for the repository around dir that uses the user's configuration. It takes no
// optional locks, and runs no hooks or file system monitor.
func newUserGit(dir string) gitRunner {
	env := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "GIT_") && !strings.HasPrefix(variable, "GIT_CONFIG_") &&
			!strings.HasPrefix(variable, "GIT_CEILING_DIRECTORIES=")
	})
	g := gitRunner{dir: dir, env: append(env, "LC_ALL=C", "GIT_OPTIONAL_LOCKS=0", "GIT_NO_LAZY_FETCH=1", "GIT_TERMINAL_PROMPT=0")}
	return g.withConfig("core.fsmonitor", "false").withConfig("core.hooksPath", os.DevNull).withConfig("core.splitIndex", "false")
}

// newIsolatedGit returns a runner for gitDir that ignores the user's and the system's configuration.
func newIsolatedGit(gitDir string) gitRunner {
	return gitRunner{dir: "/", config: [][2]string{{"core.longpaths", "true"}}, env: []string{
		"PATH=" + os.Getenv("PATH"), "LC_ALL=C", "GIT_DIR=" + gitDir,
		"GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1", "GIT_ATTR_NOSYSTEM=1",
	}}
}

func (g gitRunner) withEnv(env ...string) gitRunner {
	g.env = slices.Concat(g.env, env)
	return g
}

// withWorkTree returns a runner that uses root as its work tree and the file index as its index.
func (g gitRunner) withWorkTree(root, index string) gitRunner {
	g.dir = root
	return g.withEnv("GIT_WORK_TREE="+root, "GIT_INDEX_FILE="+index)
}

func (g gitRunner) withConfig(key, value string) gitRunner {
	g.config = append(slices.Clip(g.config), [2]string{key, value})
	return g
}

// gitError reports that git exited with a non-zero code.
type gitError struct {
	command  string
	exitCode int
	stderr   string
}

func (e *gitError) Error() string { return fmt.Sprintf("git %s: %s", e.command, e.stderr) }

// isExitCode1 reports whether git exited with code 1, which query commands use for "false" or "not found".
func isExitCode1(err error) bool {
	var gitErr *gitError
	return errors.As(err, &gitErr) && gitErr.exitCode == 1
}

// stream runs git with args, stdin and stdout. A non-zero exit code is returned as a *gitError.
func (g gitRunner) stream(ctx context.Context, stdin io.Reader, stdout io.Writer, args ...string) error {
	cmd := exec.CommandContext(ctx, "git", args...)
	var stderr bytes.Buffer
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = g.dir, slices.Concat(g.env, g.buildConfigEnv()), stdin, stdout, &stderr
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) } // unlike SIGKILL, lets git remove its lock files
	cmd.WaitDelay = 2 * time.Second
	var exit *exec.ExitError
	switch err := cmd.Run(); {
	case err != nil && ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.Is(err, exec.ErrNotFound):
		return errors.New("git is required but is not on PATH; install git")
	case errors.As(err, &exit):
		return &gitError{args[0], exit.ExitCode(), fmt.Sprintf("%.1000s", strings.TrimSpace(stderr.String()))}
	default:
		return err
	}
}

// buildConfigEnv returns the GIT_CONFIG_* variables for g.config, numbered after any that the user has set.
// Unlike -c, they allow a key that contains an equals sign.
func (g gitRunner) buildConfigEnv() (env []string) {
	count := 0
	for _, variable := range g.env {
		if value, ok := strings.CutPrefix(variable, "GIT_CONFIG_COUNT="); ok {
			count, _ = strconv.Atoi(value)
		}
	}
	for _, pair := range g.config {
		env = append(env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", count, pair[0]), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", count, pair[1]))
		count++
	}
	return append(env, fmt.Sprint("GIT_CONFIG_COUNT=", count))
}

// run runs git with args, and returns its stdout without the final newline.
func (g gitRunner) run(ctx context.Context, args ...string) (string, error) {
	var stdout strings.Builder
	err := g.stream(ctx, nil, &stdout, args...)
	return strings.TrimSuffix(stdout.String(), "\n"), err
}

// listRecords runs git with args, which must include -z, and returns the NUL-terminated records of its
// stdout.
func (g gitRunner) listRecords(ctx context.Context, args ...string) ([]string, error) {
	return g.pipeRecords(ctx, nil, args...)
}

// pipeRecords is like listRecords, and also writes records to stdin, NUL-terminated.
func (g gitRunner) pipeRecords(ctx context.Context, records []string, args ...string) ([]string, error) {
	var stdin io.Reader
	if len(records) > 0 {
		stdin = strings.NewReader(strings.Join(records, "\x00") + "\x00")
	}
	var stdout strings.Builder
	if err := g.stream(ctx, stdin, &stdout, args...); err != nil || stdout.Len() == 0 {
		return nil, err
	}
	return strings.Split(strings.TrimSuffix(stdout.String(), "\x00"), "\x00"), nil
}

// updateIndex runs git update-index with flags on paths. It does nothing if paths is empty.
func (g gitRunner) updateIndex(ctx context.Context, paths []string, flags ...string) error {
	if len(paths) == 0 {
		return nil
	}
	_, err := g.pipeRecords(ctx, paths, slices.Concat([]string{"update-index"}, flags, []string{"-z", "--stdin"})...)
	return err
}

// writeTree removes pathsToRemove from the index, adds pathsToAdd, and returns the ID of the resulting
// tree. Git skips a file whose timestamps match the index, so a modified file must be in both lists.
func (g gitRunner) writeTree(ctx context.Context, pathsToRemove, pathsToAdd []string) (string, error) {
	flags := []string{"--force-remove"}
	if len(pathsToRemove) <= 20 && len(pathsToAdd) > 0 { // passing them as arguments avoids writing the index twice
		for _, path := range pathsToRemove {
			flags = append(flags, "./"+path)
		}
	} else if err := g.updateIndex(ctx, pathsToRemove, flags...); err != nil {
		return "", err
	}
	if err := g.updateIndex(ctx, pathsToAdd, append(flags, "--no-force-remove", "--add", "--remove", "--replace")...); err != nil {
		return "", err
	}
	return g.run(ctx, "write-tree")
}

// checkOut resets the index and the files in it to tree.
func (g gitRunner) checkOut(ctx context.Context, tree string) error {
	_, err := g.withConfig("checkout.workers", "0").run(ctx, "read-tree", "-u", "--reset", tree)
	return err
}

// listTreePaths returns the sorted paths of the files in tree.
func (g gitRunner) listTreePaths(ctx context.Context, tree string) ([]string, error) {
	return g.listRecords(ctx, "ls-tree", "-r", "-z", "--name-only", tree)
}

// listChangedPaths returns the paths that differ between the trees from and to. flags are passed to git
// diff-tree.
func (g gitRunner) listChangedPaths(ctx context.Context, from, to string, flags ...string) ([]string, error) {
	if from == to {
		return nil, nil
	}
	return g.listRecords(ctx, slices.Concat([]string{"diff-tree", "-r", "-z", "--name-only"}, flags, []string{from, to})...)
}

// readBlobs returns the content of each blob in ids, by ID. Missing objects are omitted.
func (g gitRunner) readBlobs(ctx context.Context, ids []string) (map[string][]byte, error) {
	var out bytes.Buffer
	err := g.stream(ctx, strings.NewReader(strings.Join(ids, "\n")), &out, "cat-file", "--batch=%(objecttype) %(objectsize)")
	found := map[string][]byte{}
	for _, id := range ids {
		header, _ := out.ReadString('\n')
		kind, length, _ := strings.Cut(strings.TrimSpace(header), " ")
		if size, err := strconv.Atoi(length); err == nil { // a missing object has no size
			if data := out.Next(size); kind == "blob" {
				found[id] = data
			}
			out.Next(len("\n"))
		}
	}
	return found, err
}
