package store

import "fmt"

// JournalMode is how the database makes a commit atomic.
type JournalMode struct {
	Name      string `json:"name"`                          // "wal", or "delete" for a rollback journal
	NetworkFS string `json:"network_file_system,omitempty"` // the type, if the database is on one
}

func (m JournalMode) String() string {
	if m.NetworkFS == "" {
		return m.Name
	}
	return fmt.Sprintf("%s, as WAL is unsafe on a network file system (%s)", m.Name, m.NetworkFS)
}

// JournalMode returns the mode that is in use.
func (s *Store) JournalMode() (JournalMode, error) {
	name, err := queryRow(s, singleColumn[string], "PRAGMA journal_mode")
	return JournalMode{name, detectNetworkFS(getDatabasePath(s.dir))}, err
}

// disableWAL checkpoints a write-ahead log, and changes to a rollback journal. WAL keeps
// its index in shared memory, which two machines do not share. Nothing changes the mode
// back, because a file server sees the same directory as local.
func disableWAL(path string) error {
	// In this locking mode the index is on the heap, so no file is mapped even once.
	conn, err := openConnection(path, "locking_mode(exclusive)")
	if err != nil {
		return err
	}
	defer conn.Close()
	version, err := queryValue[int64](conn, "PRAGMA user_version")
	if err != nil {
		return err
	}
	if err := validateFormat(version); err != nil {
		return err
	}
	mode, err := queryValue[string](conn, "PRAGMA journal_mode = delete")
	if err != nil {
		return err
	}
	if mode != "delete" {
		return fmt.Errorf("cannot change the journal mode %q, which is unsafe on a network file system; set CLI_BRIDGE_STATE_DIR to a local directory", mode)
	}
	return nil
}
