package store

import (
	"errors"
	"path/filepath"
	"strings"

	"golang.org/x/sys/windows"
)

// detectNetworkFS returns "remote drive" for a path on a share or a mapped drive, and
// otherwise "". path need not exist yet.
func detectNetworkFS(path string) string {
	for _, candidate := range []string{path, filepath.Dir(path)} {
		if resolved, err := filepath.EvalSymlinks(candidate); err == nil {
			path = resolved
			break
		}
	}
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	volume := strings.ToUpper(filepath.VolumeName(path))
	isDevicePath := strings.HasPrefix(volume, `\\?\`) || strings.HasPrefix(volume, `\\.\`)
	isUNC := strings.HasPrefix(volume, `\\`) && (!isDevicePath || strings.HasPrefix(volume[4:], "UNC"))
	if root, err := windows.UTF16PtrFromString(volume + `\`); isUNC || err == nil && windows.GetDriveType(root) == windows.DRIVE_REMOTE {
		return "remote drive"
	}
	return ""
}

func isNoSpaceError(err error) bool {
	return errors.Is(err, windows.ERROR_DISK_FULL) || errors.Is(err, windows.ERROR_HANDLE_DISK_FULL) || errors.Is(err, windows.ERROR_DISK_QUOTA_EXCEEDED)
}
