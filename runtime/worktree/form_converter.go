package worktree

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// formConverter converts files from their working-tree form to git's stored form, with the user's filters
// and line-ending settings. It uses temporary work trees and indexes in scratchDir.
type formConverter struct {
	shadow     *Shadow
	scratchDir string
	// repositoryGit writes objects to the user's repository, and scratchGit to scratchDir.
	repositoryGit, scratchGit gitRunner
}

func (s *Shadow) newFormConverter(ctx context.Context, scratchDir string) (*formConverter, error) {
	g := newUserGit(s.Root).withEnv("GIT_DIR=" + s.gitDir)
	filterKeys, err := g.listRecords(ctx, "config", "-z", "--name-only", "--get-regexp", `^filter\..+\.(clean|process)$`)
	if err != nil && !isExitCode1(err) {
		return nil, err
	}
	for _, key := range filterKeys { // otherwise git stores the unfiltered content if a filter, such as an encryption, fails
		g = g.withConfig(key[:strings.LastIndex(key, ".")]+".required", "true")
	}
	for _, key := range []string{"core.safecrlf", "core.sparseCheckout", "index.sparse", "core.ignoreStat"} {
		g = g.withConfig(key, "false")
	}
	objectsDir := filepath.Join(scratchDir, "objects")
	scratchGit := g.withScratchObjects(objectsDir, filepath.Join(s.commonDir, "objects")).withConfig("lfs.storage", filepath.Join(scratchDir, "lfs"))
	return &formConverter{shadow: s, scratchDir: scratchDir, repositoryGit: g, scratchGit: scratchGit}, os.Mkdir(objectsDir, 0o700)
}

// openWorkTree returns g with a new empty work tree, and a new index with the files of commit, which may be
// "". Git reads the attributes from that index.
func (c *formConverter) openWorkTree(ctx context.Context, g gitRunner, commit string) (gitRunner, error) {
	dir, err := os.MkdirTemp(c.scratchDir, "files-")
	if err != nil {
		return g, err
	}
	g = g.withWorkTree(dir, dir+".index")
	if commit != "" {
		_, err = g.run(ctx, "read-tree", commit)
	}
	return g, err
}

// stagePaths adds paths of the work tree of g to its index, and returns their entries.
func (g gitRunner) stagePaths(ctx context.Context, paths []string) (map[string]treeEntry, error) {
	if err := g.updateIndex(ctx, paths, "--add", "--replace"); err != nil {
		return nil, err
	}
	records, err := g.listRecords(ctx, "ls-files", "-z", "--stage")
	entries, isStaged := map[string]treeEntry{}, newPathSet(paths)
	for _, record := range records {
		if header, path, _ := strings.Cut(record, "\t"); isStaged[path] {
			fields := strings.Fields(header) // mode, object ID and stage
			entries[path] = treeEntry{mode: fields[0], id: fields[1]}
		}
	}
	return entries, err
}

// stageFiles stores the regular files through g, with the attributes of commit, and returns their entries.
func (c *formConverter) stageFiles(ctx context.Context, g gitRunner, commit string, files fileMap) (map[string]treeEntry, error) {
	if len(files) == 0 {
		return nil, nil
	}
	g, err := c.openWorkTree(ctx, g, commit)
	if err != nil {
		return nil, err
	}
	dir := treeDir{root: g.dir}
	for path, file := range files {
		if err := dir.writeFile(path, file.Data); err != nil {
			return nil, err
		}
	}
	return g.stagePaths(ctx, slices.Collect(maps.Keys(files)))
}

// convertFiles replaces the Data of the regular files by its stored form, with the attributes of commit.
func (c *formConverter) convertFiles(ctx context.Context, commit string, files fileMap) error {
	entries, err := c.stageFiles(ctx, c.scratchGit, commit, files)
	if err != nil || len(entries) == 0 {
		return err
	}
	stored, err := c.scratchGit.readEntries(ctx, entries, slices.Collect(maps.Keys(entries)))
	for path, file := range stored {
		files[path].Data = file.Data
	}
	return err
}

// storeFiltered runs the filters of the regular files on the user's repository.
func (c *formConverter) storeFiltered(ctx context.Context, commit string, files fileMap) error {
	_, err := c.stageFiles(ctx, c.repositoryGit, commit, files)
	return err
}

// convertSnapshotFiles returns the entries, in stored form with the attributes of commit, of the files at
// paths in tree, a git tree of the shadow repository.
func (c *formConverter) convertSnapshotFiles(ctx context.Context, commit, tree string, paths []string) (map[string]treeEntry, error) {
	if len(paths) == 0 {
		return map[string]treeEntry{}, nil
	}
	g, err := c.openWorkTree(ctx, c.scratchGit, commit)
	if err != nil {
		return nil, err
	}
	err = c.shadow.withTempIndex(g.dir, func(shadowGit gitRunner) error {
		if _, err := shadowGit.run(ctx, "read-tree", tree); err != nil {
			return err
		}
		_, err := shadowGit.pipeRecords(ctx, paths, "checkout-index", "--force", "-z", "--stdin")
		return err
	})
	if err != nil {
		return nil, err
	}
	return g.stagePaths(ctx, paths)
}

// writeTree writes to the user's repository the git tree of commit, which may be "", with changes, whose
// files are in stored form. It returns the tree's ID.
func (c *formConverter) writeTree(ctx context.Context, commit string, changes fileMap) (string, error) {
	g, err := c.openWorkTree(ctx, c.repositoryGit, commit)
	if err != nil {
		return "", err
	}
	var deleted, indexLines []string
	var blobNames strings.Builder
	for path, file := range changes {
		if file == nil {
			deleted = append(deleted, path)
			continue
		}
		mode := regularMode
		if file.IsSymlink {
			mode = symlinkMode
		} else if file.IsExecutable {
			mode = executableMode
		}
		id := c.shadow.hashBlob(file.Data)
		if err := os.WriteFile(filepath.Join(g.dir, id), file.Data, 0o600); err != nil {
			return "", err
		}
		fmt.Fprintln(&blobNames, id)
		indexLines = append(indexLines, mode+" "+id+"\t"+path)
	}
	if err := g.stream(ctx, strings.NewReader(blobNames.String()), nil, "hash-object", "-w", "--no-filters", "--stdin-paths"); err != nil {
		return "", err
	}
	if err := g.updateIndex(ctx, deleted, "--force-remove"); err != nil {
		return "", err
	}
	if _, err := g.pipeRecords(ctx, indexLines, "update-index", "-z", "--index-info"); err != nil {
		return "", err
	}
	return g.run(ctx, "write-tree", "--missing-ok") // a partial clone lacks some blobs
}
