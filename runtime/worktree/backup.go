package worktree

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"

	"cli-bridge/runtime/worktree/internal/patchapply"
)

const backupFilesName = "files"

// backupEntry describes one path of an apply in a backup's manifest.json.
type backupEntry struct {
	Path string `json:"path"`
	// Existed is true if the backup contains the previous file, under files/.
	Existed bool `json:"existed"`
	// Applied is the blob ID of the content that the apply wrote, or "" if it deleted the file.
	Applied string `json:"applied"`
}

// writeBackup saves in dir the files that edits replace, under their own paths, and a manifest.json. Each
// file is synced to disk.
func (s *Shadow) writeBackup(dir string, edits []patchapply.Edit) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	entries := make([]backupEntry, len(edits))
	for i, edit := range edits {
		entries[i] = backupEntry{Path: edit.Path, Existed: edit.Old != nil}
		if edit.New != nil {
			entries[i].Applied = s.hashBlob(edit.New.Data)
		}
		if edit.Old == nil {
			continue
		}
		if err := writeDurably(filepath.Join(dir, backupFilesName, edit.Path), *edit.Old); err != nil {
			return err
		}
	}
	manifest, err := json.MarshalIndent(struct {
		Checkout string        `json:"checkout"`
		Files    []backupEntry `json:"files"`
	}{s.Root, entries}, "", " ")
	if err != nil {
		return err
	}
	return writeDurably(filepath.Join(dir, "manifest.json"), patchapply.File{Data: manifest, Perm: 0o600})
}

// writeDurably creates the file or symlink path, which must not exist, and syncs a file to disk.
func writeDurably(path string, content patchapply.File) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	if content.IsSymlink {
		return os.Symlink(string(content.Data), path)
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, content.Perm)
	if err != nil {
		return err
	}
	_, err = file.Write(content.Data)
	return errors.Join(err, file.Sync(), file.Close())
}
