package engine

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// Why an apply was stopped.
const (
	StoppedByCancel   = "cancel"
	StoppedByShutdown = "shutdown"
	StoppedByTimeout  = "timeout"
	StoppedByLog      = "log"
)

const (
	// maxLogOverrun is how far a log may exceed its limit during the grace period.
	maxLogOverrun = 64 << 20
	// pidReuseTime is a time so short that no process ID is reused within it.
	pidReuseTime = 5 * time.Second
)

// applyLimits are the limits of an apply. They are stored in its folder, so that any process can enforce them.
type applyLimits struct {
	Deadline time.Time
	LogSize  int64
	Grace    time.Duration
}

// Stop asks the apply in dir to stop, and does not wait for it. The running step is interrupted once, and is killed
// after the grace period. No further step starts. If the runner is dead, Await or a later Stop does the killing.
//
// Any process on the host may call Stop, any number of times. The first reason is kept. Stop does nothing to an apply
// that has ended, or that has no folder yet.
func Stop(dir, why string) error {
	if why != StoppedByCancel && why != StoppedByShutdown {
		return fmt.Errorf("%q is not a valid reason to stop an apply", why)
	}
	alive, err := running(dir)
	if err == nil && (alive || exists(dir) && !exists(filepath.Join(dir, startedFile))) {
		_, err = mark(dir, stopMark, why)
		if err == nil {
			err = newWatchdog(dir).enforce()
		}
	}
	if err != nil {
		return fmt.Errorf("stop the apply: %w", err)
	}
	return nil
}

// mark stores a word under a name in dir, and reports whether it was the first to do so. The mark is a symbolic link,
// because a link appears atomically, has only one creator, and needs no block on a full disk.
func mark(dir, name, word string) (first bool, err error) {
	err = retryIfDiskFull(dir, func() error { return os.Symlink(word, filepath.Join(dir, name)) })
	if errors.Is(err, fs.ErrExist) {
		return false, nil
	}
	return err == nil, err
}

// stopped returns why the apply in dir was asked to stop, or "".
func stopped(dir string) string {
	why, _ := os.Readlink(filepath.Join(dir, stopMark))
	return why
}

// watchdog enforces the limits of an apply. The runner has a watchdog, and so has each caller of Await, in case the
// runner dies. The watchdogs coordinate through marks in the apply's folder.
type watchdog struct {
	dir    string
	limits applyLimits
	// groups are the process groups seen since the apply was asked to stop.
	groups map[int]bool
	// step is the process ID of the runner's child, and is set only in the runner's watchdog. It is needed because a
	// program that closes its inherited files, as ssh does, no longer holds its lock.
	step int
}

func newWatchdog(dir string) *watchdog { return &watchdog{dir: dir, groups: map[int]bool{}} }

// enforce checks the limits once, and sends any signal that is due.
func (w *watchdog) enforce() error {
	if w.limits.Grace == 0 && json.Unmarshal(readRegular(filepath.Join(w.dir, limitsFile)), &w.limits) != nil {
		return nil // Nothing was started.
	}
	releaseIfFull(w.dir)
	logged := LogSize(w.dir)
	var err error
	switch {
	case logged > w.limits.LogSize:
		_, err = mark(w.dir, stopMark, StoppedByLog)
	case time.Now().After(w.limits.Deadline):
		_, err = mark(w.dir, stopMark, StoppedByTimeout)
	}
	asked, unasked := os.Lstat(filepath.Join(w.dir, stopMark))
	if unasked != nil {
		return err
	}
	return w.end(time.Since(asked.ModTime()) > w.limits.Grace || logged > w.limits.LogSize+maxLogOverrun)
}

// end signals the process groups that hold the locks. A lock names its holder only while the holder is alive, so an
// unrelated process with a reused ID is never signalled.
//
// Terragrunt is not interrupted while its engine runs. It would pass the signal on, and an engine that gets two
// interrupts exits without saving its state.
func (w *watchdog) end(overdue bool) error {
	spared := false
	for _, name := range []string{wrappedLock, engineLock} {
		group := holder(filepath.Join(w.dir, name))
		if name == engineLock {
			group = cmp.Or(w.step, group)
		}
		if group <= 1 {
			continue
		}
		w.groups[group] = true
		if overdue {
			_ = syscall.Kill(-group, syscall.SIGKILL) // It may just have ended.
		} else if !spared {
			first, err := mark(w.dir, fmt.Sprint(interruptMark, group), name)
			if err != nil {
				return err
			}
			if first {
				_ = syscall.Kill(-group, syscall.SIGINT)
			}
		}
		spared = true
	}
	return nil
}

// killLeftovers kills the processes that a stopped step left behind. It skips a group that was interrupted so long ago
// that its ID may have been reused.
func (w *watchdog) killLeftovers() {
	names, _ := fs.Glob(os.DirFS(w.dir), interruptMark+"*")
	for _, name := range names {
		group, err := strconv.Atoi(strings.TrimPrefix(name, interruptMark))
		if err != nil {
			continue
		}
		info, err := os.Lstat(filepath.Join(w.dir, name))
		if err == nil && time.Since(info.ModTime()) < pidReuseTime {
			w.groups[group] = true
		}
	}
	for group := range w.groups {
		if group > 1 {
			_ = syscall.Kill(-group, syscall.SIGKILL) // Most are empty.
		}
	}
}

// LogSize returns how much the apply in dir and its hooks have printed.
func LogSize(dir string) (size int64) {
	for _, path := range LogPaths(dir) {
		if info, err := os.Stat(path); err == nil {
			size += info.Size()
		}
	}
	return size
}

// holder returns the ID of the process that holds the record lock on a file, or 0.
func holder(path string) (pid int) {
	_, _ = probe(path, func(fd uintptr) (bool, error) {
		lock := syscall.Flock_t{Type: syscall.F_RDLCK}
		if syscall.FcntlFlock(fd, syscall.F_GETLK, &lock) == nil && lock.Type != syscall.F_UNLCK {
			pid = int(lock.Pid)
		}
		return false, nil
	})
	return pid
}
