package wire

import "golang.org/x/sys/windows"

const errConnectionRefused = windows.WSAECONNREFUSED
