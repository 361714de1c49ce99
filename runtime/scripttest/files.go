package scripttest

import (
	"fmt"
	"path"
	"strconv"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"cli-bridge/builtins/effect"
)

// artifactsDir is the simulated directory of the run's own files.
const artifactsDir = "/artifacts/"

func newOutsideError(inputPath string) error {
	return fmt.Errorf("%s is outside the working directory; use a path inside it", inputPath)
}

// locateFile returns the file system that contains inputPath, and the clean path within it.
func (r *fakeRun) locateFile(inputPath string) (files memFS, name string) {
	if strings.HasPrefix(inputPath, artifactsDir) {
		return r.savedFiles, path.Clean(inputPath)
	}
	return r.fixture.checkout, path.Clean(inputPath)
}

func (r *fakeRun) readFile(inputPath string) (string, error) {
	files, name := r.locateFile(inputPath)
	return files.readFile(name)
}

func (r *fakeRun) checkExists(request effect.Exists) (bool, error) {
	files, name := r.locateFile(request.Path)
	if request.Readable {
		_, isFile := files[name]
		return isFile, nil
	}
	if escapesRoot(name) {
		return false, newOutsideError(request.Path)
	}
	return files.hasPath(name), nil
}

func (r *fakeRun) glob(pattern string) ([]string, error) {
	if escapesRoot(pattern) {
		return nil, newOutsideError(pattern)
	}
	if !doublestar.ValidatePattern(pattern) {
		return nil, fmt.Errorf("invalid glob pattern %q; check that its brackets and braces are closed", pattern)
	}
	return r.fixture.checkout.listPaths(func(name string) bool { return doublestar.MatchUnvalidated(path.Clean(pattern), name) }), nil
}

func (r *fakeRun) saveArtifact(request effect.Artifact) (savedPath string, err error) {
	if err := request.Validate(); err != nil {
		return "", err
	}
	return r.saveFile(request.Name, request.Text), nil
}

// saveFile adds a file to the run's artifacts, and returns a path that fs.read accepts. As in a real
// run, a later file of the same name with other content gets another path, so the earlier one stays readable.
func (r *fakeRun) saveFile(name, text string) string {
	r.artifacts[name] = text
	savedPath := path.Join(artifactsDir, name)
	for version := 2; ; version++ {
		if savedText, exists := r.savedFiles[savedPath]; !exists || savedText == text {
			r.savedFiles[savedPath] = text
			return savedPath
		}
		savedPath = path.Join(artifactsDir, strconv.Itoa(version), name)
	}
}

// diffCheckout returns the patch of given.changes for request. The default for HEAD is an empty patch.
func (r *fakeRun) diffCheckout(request effect.Changes) (*effect.Diff, error) {
	request = withDefaultBase(request)
	patch, exists := r.fixture.changes[request]
	if !exists && request.Base != "HEAD" {
		return nil, fmt.Errorf("revision %q does not exist; define it with given.changes(patch, base=)", request.Base)
	}
	return &effect.Diff{Patch: patch, Path: r.saveFile("changes.patch", patch)}, nil
}
