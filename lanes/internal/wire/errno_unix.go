//go:build unix

package wire

import "syscall"

const errConnectionRefused = syscall.ECONNREFUSED
