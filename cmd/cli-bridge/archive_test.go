package main

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/fxamacker/cbor/v2"
)

// recordRun runs a tool, checks its exit code, and saves the run's id as ids/TOOL.
func (env *testEnv) recordRun(code int, args ...string) {
	env.writeFile("ids/"+args[0], requireMatch(env, env.runCommand(code, append(args, "--json")...), runIDPattern))
}

func (env *testEnv) extractArchive(path string) {
	archive, err := zip.OpenReader(path)
	requireNoError(env, err)
	defer archive.Close()
	requireNoError(env, os.CopyFS(env.dir, archive))
	env.relocate(frozenRoot, env.dir)
}

// writeArchive saves the test environment as a new file in testdata/stored.
func (env *testEnv) writeArchive(archiveName string) {
	t := env.TB
	for _, name := range []string{"bin", "log", "signals"} {
		requireNoError(t, os.RemoveAll(env.resolvePath(name)))
	}
	env.relocate(env.dir, frozenRoot)
	env.forEachFile(func(path string, data []byte) {
		if bytes.Contains(data, []byte(env.dir)) || bytes.Contains(data, []byte(repoRoot)) {
			t.Fatalf("%s contains a machine-specific path", path)
		}
	})
	file, err := os.OpenFile(filepath.Join(repoRoot, "testdata", "stored", archiveName), os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o666)
	requireNoError(t, err)
	archive := zip.NewWriter(file)
	requireNoError(t, errors.Join(archive.AddFS(os.DirFS(env.dir)), archive.Close(), file.Close()))
}

// relocate rewrites the stored state, replacing the root directory from with to.
func (env *testEnv) relocate(from, to string) {
	state := env.resolvePath(stateDir)
	// These names contain a hash of the project's path.
	for _, name := range []func(root string) string{
		func(root string) string {
			return fmt.Sprintf("trust/%x.json", sha256.Sum256([]byte(root+"/repo/.cli-bridge")))
		},
		func(root string) string {
			return fmt.Sprintf("shadows/%.8x", sha256.Sum256([]byte(root+"/repo\x00sha1")))
		},
	} {
		if path := filepath.Join(state, name(from)); pathExists(path) {
			requireNoError(env, os.Rename(path, filepath.Join(state, name(to))))
		}
	}
	db, err := openDatabase(env.resolvePath(databasePath))
	requireNoError(env, err)
	for _, column := range []string{"runs.dir", "sights.dir", "sights.skipped", "patches.path", "turns.dir"} {
		table, name, _ := strings.Cut(column, ".")
		_, err := db.Exec(fmt.Sprintf("UPDATE %s SET %s = replace(%[2]s, ?, ?)", table, name), from, to)
		requireNoError(env, err)
	}
	for _, column := range []string{"invocations.invocation", "reports.report", "effects.request", "effects.record"} {
		env.relocateBlobs(db, column, from, to)
	}
	_, err = db.Exec("VACUUM") // otherwise the old paths would stay in free pages
	requireNoError(env, errors.Join(err, db.Close()))
	env.forEachFile(func(path string, data []byte) {
		if isText := !bytes.Contains(data, []byte{0}); isText && bytes.Contains(data, []byte(from)) {
			requireNoError(env, os.WriteFile(path, bytes.ReplaceAll(data, []byte(from), []byte(to)), 0o600))
		}
	})
}

// relocateBlobs rewrites the paths in a CBOR column. It decodes without the product's types,
// so it preserves the fields that they no longer have.
func (env *testEnv) relocateBlobs(db *sql.DB, column, from, to string) {
	var replace func(any) any
	replace = func(value any) any {
		switch value := value.(type) {
		case []byte:
			return bytes.ReplaceAll(value, []byte(from), []byte(to))
		case cbor.ByteString:
			return cbor.ByteString(strings.ReplaceAll(string(value), from, to))
		case []any:
			for i := range value {
				value[i] = replace(value[i])
			}
		case map[any]any:
			replaced := map[any]any{}
			for key, member := range value {
				replaced[replace(key)] = replace(member)
			}
			return replaced
		}
		return value
	}
	table, name, _ := strings.Cut(column, ".")
	for row := 0; ; {
		var blob []byte
		err := db.QueryRow(fmt.Sprintf("SELECT rowid, %s FROM %s WHERE rowid > ? AND instr(%[1]s, ?) ORDER BY rowid", name, table), row, []byte(from)).Scan(&row, &blob)
		if errors.Is(err, sql.ErrNoRows) {
			return
		}
		var value any
		requireNoError(env, errors.Join(err, cbor.Unmarshal(blob, &value)))
		blob, err = cbor.Marshal(replace(value))
		requireNoError(env, err)
		_, err = db.Exec(fmt.Sprintf("UPDATE %s SET %s = ? WHERE rowid = ?", table, name), blob, row)
		requireNoError(env, err)
	}
}

func (env *testEnv) forEachFile(visit func(path string, data []byte)) {
	requireNoError(env, filepath.WalkDir(env.dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		data, err := os.ReadFile(path)
		visit(path, data)
		return err
	}))
}
