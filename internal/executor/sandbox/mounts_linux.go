package sandbox

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"
)

// sshIncludes are the folders whose files ssh refuses unless they belong to root or to the current user. In a user
// namespace, root's files appear to belong to the user nobody, so the sandbox gets its own copies.
var sshIncludes = []string{"/etc/ssh/ssh_config.d", "/etc/crypto-policies/back-ends"}

// prepareNamespaces makes every mount read-only, except the paths that the rules allow to be written. That
// protects modes, owners and times, which Landlock does not cover. In the hidden folders, it leaves visible
// only the paths that a rule names.
func prepareNamespaces(job monitorJob) error {
	if job.needsUserNamespace() {
		if err := mapIDs(job.UID, job.GID); err != nil {
			return fmt.Errorf("map the user: %w", err)
		}
	}
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return fmt.Errorf("make the mounts private: %w", err)
	}
	// The kernel refuses this where parts of /proc are covered, as under systemd. The host's /proc then stays, and
	// Landlock prevents reading about the host's processes.
	_ = unix.Mount("proc", "/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, "")

	hidden := existing(job.Hidden)
	binds, err := cloneMounts(job.Rules, hidden)
	if err != nil {
		return err
	}
	if err := hide(hidden, binds); err != nil {
		return err
	}
	if err := coverSSHIncludes(job); err != nil {
		return err
	}
	if err := makeReadOnly(unix.AT_FDCWD, "/"); err != nil {
		return fmt.Errorf("make the mounts read-only: %w", err)
	}
	for _, b := range binds {
		if err := unix.MoveMount(b.mount, "", unix.AT_FDCWD, b.path, unix.MOVE_MOUNT_F_EMPTY_PATH); err != nil {
			return fmt.Errorf("mount %s: %w", b.path, err)
		}
	}
	for _, dir := range existing(pathsWith(job.Rules, Share)) {
		if err := mountEmpty(dir); err != nil {
			return err
		}
	}
	// The alias is mounted last, so that it includes the mounts that were made inside the folder.
	return job.Alias.mount()
}

func coverSSHIncludes(job monitorJob) error {
	if !job.needsUserNamespace() {
		return nil
	}
	for _, dir := range existing(sshIncludes) {
		if err := coverWithCopy(dir); err != nil {
			return err
		}
	}
	return nil
}

// mapIDs maps the service's user and group to themselves in the new user namespace. The service cannot write these
// files for its child, because it is not dumpable.
func mapIDs(uid, gid int) error {
	return errors.Join(
		os.WriteFile("/proc/self/setgroups", []byte("deny"), 0),
		os.WriteFile("/proc/self/uid_map", fmt.Appendf(nil, "%d %d 1", uid, uid), 0),
		os.WriteFile("/proc/self/gid_map", fmt.Appendf(nil, "%d %d 1", gid, gid), 0),
	)
}

// bind is a detached copy of the mount at a path.
type bind struct {
	path  string
	isDir bool
	mount int
}

// cloneMounts copies the mounts of the paths that must stay writable or visible, parents first.
func cloneMounts(rules []Rule, hidden []string) (binds []bind, err error) {
	writable := existing(pathsWith(rules, Write))
	needed := map[string]bool{}
	links := resolver{}
	for _, rule := range rules {
		path := links.resolve(rule.Path)
		if rule.Access == Write || withinAny(hidden, path) && !withinAny(writable, path) {
			needed[path] = true
		}
	}
	for _, path := range slices.Sorted(maps.Keys(needed)) {
		// Devices can be written on a read-only mount.
		info, err := os.Stat(path)
		if err != nil || !info.IsDir() && !info.Mode().IsRegular() {
			continue
		}
		mount, err := unix.OpenTree(unix.AT_FDCWD, path, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE)
		if err == nil && !slices.Contains(writable, path) {
			err = makeReadOnly(mount, "")
		}
		if err != nil {
			return nil, fmt.Errorf("copy the mount of %s: %w", path, err)
		}
		binds = append(binds, bind{path: path, isDir: info.IsDir(), mount: mount})
	}
	return binds, nil
}

// hide covers folders with empty ones, and makes mount points there for the binds.
func hide(hidden []string, binds []bind) error {
	for _, dir := range hidden {
		if err := mountEmpty(dir); err != nil {
			return err
		}
	}
	for _, b := range binds {
		var err error
		switch {
		case !withinAny(hidden, b.path):
		case b.isDir:
			err = os.MkdirAll(b.path, 0o700)
		default:
			err = errors.Join(os.MkdirAll(filepath.Dir(b.path), 0o700), os.WriteFile(b.path, nil, 0o600))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// coverWithCopy covers a folder with a copy of the files in it that can be read.
func coverWithCopy(dir string) error {
	entries, _ := os.ReadDir(dir)
	contents := map[string][]byte{}
	for _, entry := range entries {
		if content, err := os.ReadFile(filepath.Join(dir, entry.Name())); err == nil {
			contents[entry.Name()] = content
		}
	}
	if err := mountEmpty(dir); err != nil {
		return err
	}
	for name, content := range contents {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o600); err != nil {
			return err
		}
	}
	return nil
}

func mountEmpty(dir string) error {
	if err := unix.Mount("tmpfs", dir, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "mode=0700"); err != nil {
		return fmt.Errorf("cover %s: %w", dir, err)
	}
	return nil
}

func makeReadOnly(dirfd int, path string) error {
	attr := unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}
	return unix.MountSetattr(dirfd, path, unix.AT_RECURSIVE|unix.AT_EMPTY_PATH, &attr)
}
