package worktree

import (
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"fmt"
	"hash"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// maxPathArguments keeps a command line below the limits of Linux and macOS.
const maxPathArguments = 200

func (g gitRunner) withLiteralPaths() gitRunner { return g.withEnv("GIT_LITERAL_PATHSPECS=1") }

// listForPaths is listRecords for a command whose last arguments are paths. It runs the command once for
// each chunk of maxPathArguments.
func (g gitRunner) listForPaths(ctx context.Context, paths []string, args ...string) (items []string, err error) {
	for chunk := range slices.Chunk(paths, maxPathArguments) {
		more, err := g.withLiteralPaths().listRecords(ctx, slices.Concat(args, []string{"--"}, chunk)...)
		if err != nil {
			return nil, err
		}
		items = append(items, more...)
	}
	return items, nil
}

// readFiles returns the content, by path, of those paths that are files in tree, a tree or commit ID. If
// tree is "", the result is empty.
func (g gitRunner) readFiles(ctx context.Context, tree string, paths []string) (map[string][]byte, error) {
	if tree == "" || len(paths) == 0 {
		return nil, nil
	}
	entries, err := g.listForPaths(ctx, paths, "ls-tree", "-z", "--full-tree", tree)
	if err != nil {
		return nil, err
	}
	ids := map[string]string{}
	for _, entry := range entries {
		header, path, _ := strings.Cut(entry, "\t")
		if fields := strings.Fields(header); fields[1] == "blob" {
			ids[path] = fields[2]
		}
	}
	blobs, err := g.readBlobs(ctx, slices.Collect(maps.Values(ids)))
	files := map[string][]byte{}
	for path, id := range ids {
		if data, exists := blobs[id]; exists {
			files[path] = data
		}
	}
	return files, err
}

// The git modes of the entries of a tree.
const (
	regularMode    = "100644"
	executableMode = "100755"
	symlinkMode    = "120000"
	submoduleMode  = "160000"
)

// treeEntry is the git mode and object ID of a path. The zero value is an absent path.
type treeEntry struct{ mode, id string }

// listTreeEntries returns the entries of tree, a tree or commit ID, by path, without directories. If paths
// is not empty, the result may omit all other paths.
func (g gitRunner) listTreeEntries(ctx context.Context, tree string, paths []string) (map[string]treeEntry, error) {
	args := []string{"ls-tree", "-r", "-z", "--full-tree", tree, "--"}
	if len(paths) <= maxPathArguments {
		args = append(args, paths...)
	}
	records, err := g.withLiteralPaths().listRecords(ctx, args...)
	entries := make(map[string]treeEntry, len(records))
	for _, record := range records {
		header, path, _ := strings.Cut(record, "\t")
		fields := strings.Fields(header) // mode, type and object ID
		entries[path] = treeEntry{mode: fields[0], id: fields[2]}
	}
	return entries, err
}

// withScratchObjects returns a runner that reads the objects in objectsDir, and writes new ones to scratchDir.
func (g gitRunner) withScratchObjects(scratchDir, objectsDir string) gitRunner {
	return g.withEnv("GIT_OBJECT_DIRECTORY="+scratchDir, "GIT_ALTERNATE_OBJECT_DIRECTORIES="+strconv.Quote(objectsDir))
}

// rawChange is one record of git's --raw diff format.
type rawChange struct{ oldMode, oldID, newID, status, path string }

// parseRawChanges parses the output of a diff with --raw and -z, without rename detection. Each change is
// two records: ":OLD_MODE NEW_MODE OLD_ID NEW_ID STATUS" and a path. Malformed changes are skipped.
func parseRawChanges(records []string) (changes []rawChange) {
	for pair := range slices.Chunk(records, 2) {
		if fields := strings.Fields(pair[0]); len(fields) == 5 && len(pair) == 2 {
			changes = append(changes, rawChange{oldMode: strings.TrimPrefix(fields[0], ":"), oldID: fields[2], newID: fields[3], status: fields[4], path: pair[1]})
		}
	}
	return changes
}

// listRawChanges returns the changes between the trees from and to. flags are passed to git diff-tree.
func (g gitRunner) listRawChanges(ctx context.Context, from, to string, flags ...string) ([]rawChange, error) {
	records, err := g.listRecords(ctx, slices.Concat([]string{"diff-tree", "-r", "-z", "--no-abbrev"}, flags, []string{from, to})...)
	return parseRawChanges(records), err
}

// listChangedBlobs maps each path whose content differs between the trees from and to, to its blob ID in from.
func (g gitRunner) listChangedBlobs(ctx context.Context, from, to string) (map[string]string, error) {
	changes, err := g.listRawChanges(ctx, from, to, "--diff-filter=M")
	ids := map[string]string{}
	for _, change := range changes {
		if change.oldID != change.newID {
			ids[change.path] = change.oldID
		}
	}
	return ids, err
}

// hashBlob returns the git object ID of a blob with data.
func (c *Checkout) hashBlob(data []byte) string { return c.hashObject("blob", data) }

func (c *Checkout) hashObject(kind string, data []byte) string {
	digest := c.newObjectHash(kind, int64(len(data)))
	_, _ = digest.Write(data) // writing to a hash never fails
	return fmt.Sprintf("%x", digest.Sum(nil))
}

// newObjectHash returns the hash that yields a git object's ID after size bytes of content are written to it.
func (c *Checkout) newObjectHash(kind string, size int64) hash.Hash {
	digest := sha1.New()
	if c.objectFormat == "sha256" {
		digest = sha256.New()
	}
	_, _ = fmt.Fprintf(digest, "%s %d\x00", kind, size) // writing to a hash never fails
	return digest
}
