package store

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// NoRunID replaces the run ID for files saved by a tool that is not a script.
const NoRunID = "none"

// RunDir returns the directory for the files of run id, without creating it.
func (s *Store) RunDir(id string) string { return filepath.Join(s.dir, "runs", id) }

const backupPrefix = "replaced-"

// NewBackupDir returns an unused directory path for the files that one apply replaces, without
// creating it.
func (s *Store) NewBackupDir(id string) string {
	return filepath.Join(s.RunDir(id), fmt.Sprintf("%s%s-%.4s", backupPrefix, time.Now().UTC().Format("20060102T150405.000"), rand.Text()))
}

// ListBackupDirs returns the backup directories of run id, oldest first.
func (s *Store) ListBackupDirs(id string) (dirs []string) {
	entries, _ := os.ReadDir(s.RunDir(id)) // a run may have no files
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), backupPrefix) {
			dirs = append(dirs, filepath.Join(s.RunDir(id), entry.Name()))
		}
	}
	return dirs
}

// LogPath returns the path of the event log of run id.
func (s *Store) LogPath(id string) string { return filepath.Join(s.dir, "logs", id+".log") }

// SaveFile stores the output of write as a file of run id, and returns its path. The path contains a
// hash of the content, so different contents never overwrite each other.
func (s *Store) SaveFile(id, name string, write func(io.Writer) error) (string, error) {
	if err := os.MkdirAll(s.RunDir(id), 0o700); err != nil {
		return "", err
	}
	file, err := os.CreateTemp(s.RunDir(id), "saving-*")
	if err != nil {
		return "", err
	}
	defer os.Remove(file.Name())
	hash := sha256.New()
	if err := errors.Join(write(io.MultiWriter(file, hash)), file.Close()); err != nil {
		return "", err
	}
	path := filepath.Join(s.RunDir(id), fmt.Sprintf("%.6x", hash.Sum(nil)), name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return "", err
	}
	return path, os.Rename(file.Name(), path)
}

// SaveText is SaveFile for a string.
func (s *Store) SaveText(id, name, text string) (string, error) {
	return s.SaveFile(id, name, func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	})
}
