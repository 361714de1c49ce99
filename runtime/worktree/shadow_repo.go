package worktree

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"sync"
	"time"

	"cli-bridge/runtime/worktree/internal/statcache"
)

// The subdirectories of the state directory that this package owns.
const (
	shadowsDirName = "shadows"
	treesDirName   = "trees"
	appliesDirName = "applies"
)

// shadowRepo locates the shadow repository of one checkout, and its apply log, in the state directory.
type shadowRepo struct {
	stateDir, name string
	beforeStep     func() // test hook, called between the steps of an apply
}

// repoNamePattern matches the name of a shadow repository or of one of its slots. The state directory may
// contain unrelated files, which must not be pruned.
var repoNamePattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[0-9a-f]{16}(-\d+)?$`) })

// forEachIdleRepo locks each shadow repository that has an entry in the subdirectory dirName of stateDir,
// and calls action for it. It skips a repository that is already locked, and joins the errors.
func forEachIdleRepo(stateDir, dirName string, action func(shadowRepo) error) error {
	names, err := statcache.ListNames(filepath.Join(stateDir, dirName))
	for _, name := range names {
		if !repoNamePattern().MatchString(name) { // for example a lock file, or the .partial file of a log
			continue
		}
		repo := shadowRepo{stateDir: stateDir, name: name}
		if unlock, isLocked := tryLock(repo.dir()); isLocked {
			err = errors.Join(err, action(repo))
			unlock()
		}
	}
	return err
}

// dir returns the git directory of the repository.
func (r shadowRepo) dir() string { return filepath.Join(r.stateDir, shadowsDirName, r.name) }

// join returns the path of the file name in the repository.
func (r shadowRepo) join(name string) string { return filepath.Join(r.dir(), name) }

func (r shadowRepo) getApplyLogPath() string {
	return filepath.Join(r.stateDir, appliesDirName, r.name)
}

// git returns a runner for the repository that ignores the user's git configuration.
func (r shadowRepo) git() gitRunner {
	return newIsolatedGit(r.dir()).withConfig("core.looseCompression", "1").withConfig("core.quotePath", "false")
}

// createScratchDir creates a temporary directory in the repository. The caller removes it; otherwise Prune
// does.
func (r shadowRepo) createScratchDir() (string, error) { return os.MkdirTemp(r.dir(), "scratch-") }

// markUsed updates the time of last use that Prune reads. It fails if the repository does not exist.
func (r shadowRepo) markUsed() error {
	return os.Chtimes(r.join(attributesName), time.Time{}, time.Now())
}

// withTempIndex calls action with a runner that has an empty temporary index and the work tree root, or an
// empty one if root is "".
func (r shadowRepo) withTempIndex(root string, action func(gitRunner) error) error {
	scratchDir, err := r.createScratchDir()
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratchDir)
	return action(r.git().withWorkTree(cmp.Or(root, scratchDir), filepath.Join(scratchDir, "index")))
}
