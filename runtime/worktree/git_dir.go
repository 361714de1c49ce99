package worktree

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// refsName is the file in the shadow repository that lists the checkout's refs. Each line has an object ID,
// a ref name and, for a symbolic ref, its target.
const refsName = "checkout.refs"

// readRefs returns the checkout's branches and tags in the format of refsName, and the
// branch that is checked out, or "".
func (c *Checkout) readRefs(ctx context.Context) (refs, branch string, err error) {
	listing, err := newUserGit(c.Root).run(ctx, "for-each-ref", "--format=%(HEAD)%(objectname) %(refname) %(symref)", "refs/heads", "refs/tags", "refs/remotes")
	var lines strings.Builder
	for line := range strings.Lines(listing) {
		lines.WriteString(line[1:])
		if line[0] == '*' {
			branch = strings.TrimPrefix(strings.Fields(line)[1], "refs/heads/")
		}
	}
	return lines.String(), branch, err
}

// buildGitDirFiles returns the files, by name, of a separate .git directory for a tree of origin, with HEAD at
// commit. A linked git worktree would share its stash and config with all others.
func (s *Shadow) buildGitDirFiles(origin Snapshot, commit string, copied dependencySet) map[string][]byte {
	config := "[core]\n\tautocrlf = false\n\tfsmonitor = false\n\thooksPath = " + os.DevNull + "\n" +
		"[user]\n\tname = cli-bridge\n\temail = cli-bridge@localhost\n" +
		"[commit]\n\tgpgsign = false\n[tag]\n\tgpgsign = false\n[gc]\n\tauto = 0\n[maintenance]\n\tauto = false\n"
	if s.objectFormat == "sha256" {
		config += "[core]\n\trepositoryformatversion = 1\n[extensions]\n\tobjectformat = sha256\n"
	}
	exclude := s.readExcludeRules()
	for _, path := range copied.Roots {
		if !slices.Contains(copied.Generated, path) {
			exclude = fmt.Appendf(exclude, "\n/%s", escapeGlob(path))
		}
	}
	branchRef := "refs/heads/" + cmp.Or(origin.Branch, "work")
	files := map[string][]byte{
		"HEAD":         []byte("ref: " + branchRef + "\n"),
		"config":       []byte(config),
		branchRef:      []byte(commit + "\n"),
		"info/exclude": append(exclude, '\n'),
		attributesName: []byte(rawAttributes),
	}
	if len(origin.Hidden) > 0 {
		return files
	}
	if origin.Branch == "" && origin.Head != "" {
		delete(files, branchRef)
		files["HEAD"] = []byte(commit + "\n")
	}
	files["objects/info/alternates"] = []byte(s.join("objects") + "\n")
	if shallow, _ := os.ReadFile(s.join("shallow")); len(shallow) > 0 {
		files["shallow"] = shallow
	}
	refs, _ := os.ReadFile(s.join(refsName)) // a checkout with no commit has none
	for line := range strings.Lines(string(refs)) {
		if fields := strings.Fields(line); len(fields) == 3 {
			files[fields[1]] = []byte("ref: " + fields[2] + "\n")
		} else {
			files["packed-refs"] = fmt.Appendf(files["packed-refs"], "%s %s\n", fields[0], fields[1])
		}
	}
	return files
}

// createGitDir replaces the .git directory in dir by one with files and the index of origin.
func (s *Shadow) createGitDir(ctx context.Context, dir *treeDir, origin Snapshot, files map[string][]byte) error {
	gitDir := filepath.Join(dir.root, ".git")
	if err := os.RemoveAll(gitDir); err != nil {
		return err
	}
	for name, data := range files {
		if err := dir.writeFile(filepath.Join(".git", name), data); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(filepath.Join(gitDir, "refs"), 0o777); err != nil { // git requires it
		return err
	}
	if len(origin.Hidden) > 0 {
		if err := s.packHistory(ctx, dir.root, origin.Commit); err != nil {
			return err
		}
	}
	return copyFile(dir.slot.join(manifestIndexName), filepath.Join(gitDir, "index"))
}

// packHistory writes the objects reachable from commit as a pack of the repository at root. A tree with
// hidden files cannot use the shadow repository as an alternate, because that contains them.
func (r shadowRepo) packHistory(ctx context.Context, root, commit string) error {
	packs := filepath.Join(root, ".git", "objects", "pack")
	if err := os.MkdirAll(packs, 0o777); err != nil {
		return err
	}
	return r.git().stream(ctx, strings.NewReader(commit+"\n"), nil,
		"pack-objects", "--quiet", "--revs", "--window=0", "--compression=1", filepath.Join(packs, "pack"))
}

// isInGitDir reports whether path has a .git element, of the tree's repository or of a nested one.
func isInGitDir(path string) bool {
	if !strings.Contains(path, ".git") {
		return false
	}
	return slices.Contains(strings.Split(path, "/"), ".git")
}
