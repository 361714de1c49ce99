package config

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"cli-bridge/lanes"
	"cli-bridge/runtime/jsonedit"
	"cli-bridge/runtime/textfile"
)

// UserFile returns the path of the user's config, which need not exist.
func (d Dirs) UserFile() string {
	if path := os.Getenv("CLI_BRIDGE_CONFIG_FILE"); path != "" {
		return resolveFromWorkingDir(path)
	}
	return filepath.Join(d.Config, "config.json")
}

// Set stores value as the setting key in the user's config. If the file names the setting by its
// environment variable, Set updates that member.
func Set[T string | float64](dirs Dirs, key string, value T) error {
	return editUserConfig(dirs, func(root node) (string, error) {
		member, _ := root.findLast([]string{key, Setting{Key: key}.Variable()})
		return jsonedit.Set(root.source.Text, nil, cmp.Or(member.key, key), value)
	})
}

// SetCost stores a lane's cost in the user's config, in the last entry for that lane, which takes
// precedence. names is the lane's key followed by its aliases.
func SetCost(dirs Dirs, names []string, cost lanes.Cost, note string) error {
	return editUserConfig(dirs, func(root node) (string, error) {
		name, fields := names[0], jsonedit.Object{"cost": cost, "cost_note": note}
		if entry, found := root.findLast([]string{"lanes"}, names); found {
			name = entry.key
			if _, hasFlag := entry.findLast([]string{"paid"}); hasFlag { // "paid" would override "cost"
				fields["paid"] = cost == lanes.Paid
			}
		}
		return jsonedit.Set(root.source.Text, nil, "lanes", jsonedit.Object{name: fields})
	})
}

// editUserConfig replaces the user's config with the text that change returns, under a file lock.
func editUserConfig(dirs Dirs, change func(root node) (string, error)) error {
	path, lock := dirs.UserFile(), flock.New(filepath.Join(dirs.State, "config.lock"))
	if err := cmp.Or(os.MkdirAll(dirs.State, 0o700), lock.Lock()); err != nil {
		return err
	}
	defer lock.Close()
	old, err := textfile.ReadRaw(path)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	text, err := textfile.Edit(old, func(text string) (string, error) {
		root, err := parseDocument(&Source{path, jsonedit.EnsureRootObject(text)})
		if err != nil {
			return "", err
		}
		return change(root)
	})
	if err != nil {
		return err
	}
	return textfile.Replace(path, old, text)
}
