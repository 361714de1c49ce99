package store

import (
	"testing"

	"golang.org/x/sys/unix"
)

func TestGetNetworkFSName_IsEmptyForLocalFileSystems(t *testing.T) {
	t.Parallel()
	for magic, expected := range map[uint32]string{
		0x6969: "nfs", 0xff534d42: "cifs", 0xfe534d42: "smb2", 0x01021997: "9p", 0x65735546: "fuse", 0x00c36400: "ceph", 0x5346414f: "afs",
		unix.EXT4_SUPER_MAGIC: "", unix.BTRFS_SUPER_MAGIC: "", unix.XFS_SUPER_MAGIC: "", unix.TMPFS_MAGIC: "", unix.OVERLAYFS_SUPER_MAGIC: "",
	} {
		if name := getNetworkFSName(magic); name != expected {
			t.Errorf("%#x is %q, expected %q", magic, name, expected)
		}
	}
}
