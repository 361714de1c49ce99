package worktree

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"cli-bridge/runtime/worktree/internal/statcache"
	"cli-bridge/runtime/worktree/internal/statefile"
)

// waitUntilNotRacy blocks until no file in dir has a racy timestamp.
func (f *fixture) waitUntilNotRacy(dir string) {
	all, err := statcache.Scan{Root: dir, StartPaths: []string{""}}.Run()
	requireNoError(f.t, err)
	time.Sleep(all.RacyWindow(time.Now()))
}

// Each edit follows a snapshot that cached its file list, and changes the list without modifying a
// directory that contains a listed file.
func TestSnapshot_InvalidatesCachedFileList(t *testing.T) {
	t.Parallel()
	f := newFixture(t, `write_file .gitignore '*.log\nout/\n'; write_file a 0; write_file out/deep/forced 0; git init -q; git add -f out; commit_all; rm out/deep/forced
		mkdir -p empty/er .git/info; write_file logs/x.log 0; write_file self/.gitignore '*\n'; write_file self/in/f 0; write_file out/other 0; write_file p 0; write_file q 0; write_file $TEMP_DIR/rules ''`)
	for _, c := range []struct{ edit, changed string }{
		{`write_file out/junk 1`, "[]"},
		{`write_file empty/er/new 1`, "[empty/er/new]"},
		{`write_file logs/new 1`, "[logs/new]"},
		{`write_file out/deep/forced 1`, "[out/deep/forced]"},
		{`write_file self/.gitignore '.gitignore\n'`, "[self/in/f]"},
		{`git add -f out/other`, "[out/other]"},
		{`write_file .git/info/exclude 'p\n'`, "[p]"},
		{`write_file $TEMP_DIR/rules 'Q\n'; git config core.excludesFile $TEMP_DIR/rules; git config core.ignoreCase false`, "[]"},
		{`git config core.ignoreCase true`, "[q]"},
		{`write_file $TEMP_DIR/rules ''`, "[q]"},
		{`mkdir empty/inner; cd empty/inner; git init -q; write_file .git/info/exclude 'f\n'; write_file f 1`, "[]"},
		{`git -C empty/inner add -f f`, "[empty/inner/f]"},
		{`git -C empty/inner commit -qm f; mv empty/inner out/module; git add -f out/module`, "[empty/inner/f out/module/f]"},
		{`write_file out/module/new 1`, "[out/module/new]"},
	} {
		f.waitUntilNotRacy(f.root)
		before := f.createSnapshot()
		f.runShell(f.root, c.edit)
		assertEqual(t, c.edit, f.listChangedSince(before), c.changed)
	}
}

func TestListNamesCached_ReusesListOfUnchangedCheckout(t *testing.T) {
	t.Parallel()
	f := newFixture(t, `write_file a 0; write_file dir/b 0; commit_all`)
	f.waitUntilNotRacy(f.root)
	f.createSnapshot()
	shadow := f.newShadow()
	var last snapshotCache
	requireNoError(t, statefile.Load(shadow.join("checkout.files"), &last))
	last.Files = last.Files[:1] // differs from git's list, which reveals a cache hit
	names, _, err := shadow.listNamesCached(testContext, last)
	requireNoError(t, err)
	assertEqual(t, "cached names", names, "[a]")
	requireNoError(t, os.Mkdir(filepath.Join(f.root, "dir", "new"), 0o777))
	names, _, err = shadow.listNamesCached(testContext, last)
	requireNoError(t, err)
	assertEqual(t, "listed", names, "[a dir/b]")
}
