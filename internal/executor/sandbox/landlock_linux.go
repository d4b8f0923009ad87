package sandbox

import (
	"errors"
	"fmt"
	"os/exec"
	"runtime"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	readRights  = unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_READ_DIR
	shareRights = unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_WRITE_FILE |
		unix.LANDLOCK_ACCESS_FS_TRUNCATE |
		unix.LANDLOCK_ACCESS_FS_MAKE_REG | unix.LANDLOCK_ACCESS_FS_REMOVE_FILE
	// fileRights are the rights that a rule may give on a file that is not a folder.
	fileRights = unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_READ_FILE |
		unix.LANDLOCK_ACCESS_FS_WRITE_FILE |
		unix.LANDLOCK_ACCESS_FS_TRUNCATE | unix.LANDLOCK_ACCESS_FS_IOCTL_DEV | unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX
	// threadSignals is the bit for a Landlock erratum. Without that fix, a confined thread cannot signal the other
	// threads of its process, as Go's scheduler does.
	threadSignals = 1 << 1
)

var rights = map[Access]uint64{
	Read:    readRights,
	Connect: readRights | unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX,
	Write:   ^uint64(unix.LANDLOCK_ACCESS_FS_MAKE_CHAR | unix.LANDLOCK_ACCESS_FS_MAKE_BLOCK),
	Share:   shareRights,
}

// landlock is what a kernel can restrict.
type landlock struct{ files, scopes uint64 }

func landlockOf(abi, errata uintptr) landlock {
	l := landlock{files: unix.LANDLOCK_ACCESS_FS_REFER - 1}
	for since, right := range map[uintptr]uint64{
		2: unix.LANDLOCK_ACCESS_FS_REFER,
		3: unix.LANDLOCK_ACCESS_FS_TRUNCATE,
		5: unix.LANDLOCK_ACCESS_FS_IOCTL_DEV,
		9: unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX,
	} {
		if abi >= since {
			l.files |= right
		}
	}
	if abi >= 6 {
		l.scopes = unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET
		if errata&threadSignals != 0 {
			l.scopes |= unix.LANDLOCK_SCOPE_SIGNAL
		}
	}
	return l
}

var thisKernel = sync.OnceValues(func() (landlock, error) {
	abi, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	switch errno {
	case 0:
	case unix.EOPNOTSUPP:
		return landlock{}, errors.New("this kernel has Landlock turned off (add landlock to its lsm= parameter)")
	default:
		return landlock{}, fmt.Errorf("this kernel lacks Landlock, which needs Linux 5.13 or later, "+
			"or a seccomp profile hides it (%w)", errno)
	}
	errata, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_ERRATA)
	if errno != 0 {
		errata = 0
	}
	return landlockOf(abi, errata), nil
})

// Support returns an error that says why this kernel has no Landlock, or nil if it has Landlock.
func Support() error {
	_, err := thisKernel()
	return err
}

func (l landlock) coversSockets() bool { return l.files&unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX != 0 }
func (l landlock) coversSignals() bool { return l.scopes&unix.LANDLOCK_SCOPE_SIGNAL != 0 }

// Conceal hides this process's memory and environment from the other processes of the same user.
func Conceal() error {
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return fmt.Errorf("hide this process's memory: %w", err)
	}
	return nil
}

// Start is like cmd.Start, but the new process and all its descendants have only the access that the rules give. The
// calling process supervises what Landlock does not cover. It may adopt orphans for that, so it must call ReapOrphans.
//
// Landlock and seccomp apply to a thread and to what it forks. So one thread is confined, starts the process, and ends.
// For that moment the two processes share a sandbox, and only Conceal protects the caller.
func Start(cmd *exec.Cmd, rules []Rule) error {
	l, err := thisKernel()
	if err != nil {
		return err
	}
	if !l.coversSignals() {
		if err := adoptOrphans(); err != nil {
			return err
		}
	}
	return l.start(cmd, rules, superviseApply)
}

func (l landlock) start(cmd *exec.Cmd, rules []Rule, level supervision) error {
	supervised := l.needsListener(level)
	filter, err := newFilter(l, level, rules)
	if err != nil {
		return err
	}
	ruleset, err := l.newRuleset(rules)
	if err != nil {
		return fmt.Errorf("make the sandbox: %w", err)
	}
	defer func() { _ = unix.Close(ruleset) }()
	// The paths are resolved now, before the process can change a link.
	s := &supervisor{folders: changeableFolders(rules), sockets: existing(pathsWith(rules, Write, Connect))}
	return onSpareThread(func() error {
		if err := errors.Join(Conceal(), dropCapabilities(), restrict(ruleset)); err != nil {
			return fmt.Errorf("enter the sandbox: %w", err)
		}
		if s.listener, err = installFilter(filter, supervised); err != nil {
			return fmt.Errorf("enter the sandbox: %w", err)
		}
		if supervised {
			if s.ruleset, err = unix.FcntlInt(uintptr(ruleset), unix.F_DUPFD_CLOEXEC, 0); err != nil {
				return errors.Join(fmt.Errorf("enter the sandbox: %w", err), unix.Close(s.listener))
			}
			go s.run() // It gets a thread that is not confined.
		}
		return cmd.Start()
	})
}

// onSpareThread runs work on a thread that ends when work returns.
func onSpareThread(work func() error) error {
	done := make(chan error)
	go func() {
		runtime.LockOSThread()
		if unix.Gettid() == unix.Getpid() {
			// The main thread never ends. While this goroutine holds it, the work gets another thread.
			defer runtime.UnlockOSThread()
			done <- onSpareThread(work)
			return
		}
		done <- work()
	}()
	return <-done
}

// dropCapabilities drops all capabilities of the calling thread except CAP_DAC_OVERRIDE, root's right to ignore file
// modes. The rules limit that capability, but several others can bypass Landlock.
func dropCapabilities() error {
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var sets [2]unix.CapUserData
	if err := unix.Capget(&header, &sets[0]); err != nil {
		return err
	}
	if sets == [2]unix.CapUserData{} {
		return nil // There is nothing to drop, and a service manager may forbid capset.
	}
	kept := sets[0].Effective & (1 << unix.CAP_DAC_OVERRIDE)
	sets = [2]unix.CapUserData{{Effective: kept, Permitted: kept}}
	return unix.Capset(&header, &sets[0])
}

// restrict confines the calling thread with a ruleset.
func restrict(ruleset int) error {
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, uintptr(ruleset), 0, 0); errno != 0 {
		return errno
	}
	return nil
}

func (l landlock) newRuleset(rules []Rule) (int, error) {
	attr := unix.LandlockRulesetAttr{Handled_access_fs: l.files, Scoped: l.scopes}
	fd, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET,
		uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr), 0)
	if errno != 0 {
		return 0, errno
	}
	for _, rule := range rules {
		if err := addRule(fd, rule.Path, rights[rule.Access]&l.files); err != nil {
			return 0, errors.Join(fmt.Errorf("%s: %w", rule.Path, err), unix.Close(int(fd)))
		}
	}
	return int(fd), nil
}

func addRule(ruleset uintptr, path string, allowed uint64) error {
	fd, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
	if errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.EACCES) {
		return nil // If this process cannot reach the path, its child cannot either.
	} else if err != nil {
		return err
	}
	defer func() { _ = unix.Close(fd) }()
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil {
		return err
	}
	if stat.Mode&unix.S_IFMT != unix.S_IFDIR {
		allowed &= fileRights
	}
	attr := unix.LandlockPathBeneathAttr{Allowed_access: allowed, Parent_fd: int32(fd)}
	_, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE,
		ruleset, unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&attr)), 0, 0, 0)
	if errno != 0 {
		return errno
	}
	return nil
}
