// Package presets contains the scripts that are embedded in the binary. They use only the public builtins, so a
// user can copy and modify any of them.
package presets

import "embed"

// Files are the presets, with their library under lib.
//
//go:embed *.star lib
var Files embed.FS
