package store

import (
	"path/filepath"

	"golang.org/x/sys/unix"
)

// detectNetworkFS returns the type of the file system of path, or "" if it is local.
// path need not exist yet.
func detectNetworkFS(path string) string {
	var stat unix.Statfs_t
	if unix.Statfs(path, &stat) != nil && unix.Statfs(filepath.Dir(path), &stat) != nil {
		return ""
	}
	return getNetworkFSName(uint32(stat.Type))
}

// getNetworkFSName returns the name for an f_type of statfs, or "" for a local file system.
func getNetworkFSName(magic uint32) string {
	return map[uint32]string{
		unix.NFS_SUPER_MAGIC: "nfs", unix.SMB_SUPER_MAGIC: "smb", unix.SMB2_SUPER_MAGIC: "smb2", unix.CIFS_SUPER_MAGIC: "cifs",
		unix.V9FS_MAGIC: "9p", unix.CEPH_SUPER_MAGIC: "ceph", unix.AFS_SUPER_MAGIC: "afs", unix.AFS_FS_MAGIC: "afs",
		unix.CODA_SUPER_MAGIC: "coda", unix.NCP_SUPER_MAGIC: "ncp", unix.OCFS2_SUPER_MAGIC: "ocfs2",
		// sshfs, GlusterFS, virtiofs and rclone have the same magic as a local FUSE file system.
		unix.FUSE_SUPER_MAGIC: "fuse",
		// x/sys has no constants for these.
		0x0bd00bd0: "lustre", 0x01161970: "gfs2", 0x47504653: "gpfs", 0x19830326: "beegfs", 0xaad7aaea: "panfs",
		0x20030528: "orangefs", 0x786f4256: "vboxsf", 0xbacbacbc: "vmhgfs", 0x7c7c6673: "prl_fs", 0x61636673: "acfs",
		0xbeefdead: "stornext", 0x013111a8: "ibrix",
	}[magic]
}
