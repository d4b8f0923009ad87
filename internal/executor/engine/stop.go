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
	// flood is how far a log may outgrow its limit during the grace period.
	flood = 64 << 20
	// recently is too short a time for a process id to come round again.
	recently = 5 * time.Second
)

// bounds are an apply's limits. They lie in its folder, for whoever watches it.
type bounds struct {
	Deadline time.Time
	LogSize  int64
	Grace    time.Duration
}

// Stop asks the apply in dir to end, and does not wait for that. Its running
// step gets one interrupt and, after the grace period, a kill; no other starts.
// If the runner is dead, the kill is left to Await, or to a later Stop.
//
// Any process on the host may call it, any number of times: the first reason
// stands. It does nothing to an apply that has ended, or that has no folder yet.
func Stop(dir, why string) error {
	if why != StoppedByCancel && why != StoppedByShutdown {
		return fmt.Errorf("%q is no reason to stop an apply", why)
	}
	alive, err := running(dir)
	if err == nil && (alive || exists(dir) && !exists(filepath.Join(dir, startedFile))) {
		if _, err = mark(dir, stopMark, why); err == nil {
			err = newWatch(dir).look()
		}
	}
	if err != nil {
		return fmt.Errorf("stop the apply: %w", err)
	}
	return nil
}

// mark leaves a word under a name, and reports whether it was the first to. A
// link appears whole, has one maker, and needs no block of a full disk.
func mark(dir, name, word string) (first bool, err error) {
	err = retryIfDiskFull(dir, func() error { return os.Symlink(word, filepath.Join(dir, name)) })
	if errors.Is(err, fs.ErrExist) {
		return false, nil
	}
	return err == nil, err
}

// stopped returns why the apply in dir was asked to end, or "".
func stopped(dir string) string {
	why, _ := os.Readlink(filepath.Join(dir, stopMark))
	return why
}

// watch holds an apply to its bounds. The runner has one, and so has whoever
// awaits it, in case the runner dies. They agree through marks in the folder.
type watch struct {
	dir    string
	bounds bounds
	// groups are the process groups seen since the apply was asked to end.
	groups map[int]bool
	// step is the runner's child, in the runner's own watch. A program that
	// closes the files it inherits, as ssh does, no longer holds its lock.
	step int
}

func newWatch(dir string) *watch { return &watch{dir: dir, groups: map[int]bool{}} }

// look does whatever is due.
func (w *watch) look() error {
	if w.bounds.Grace == 0 && json.Unmarshal(readRegular(filepath.Join(w.dir, boundsFile)), &w.bounds) != nil {
		return nil // Nothing was started.
	}
	releaseIfFull(w.dir)
	logged := LogSize(w.dir)
	var err error
	switch {
	case logged > w.bounds.LogSize:
		_, err = mark(w.dir, stopMark, StoppedByLog)
	case time.Now().After(w.bounds.Deadline):
		_, err = mark(w.dir, stopMark, StoppedByTimeout)
	}
	asked, unasked := os.Lstat(filepath.Join(w.dir, stopMark))
	if unasked != nil {
		return err
	}
	return w.end(time.Since(asked.ModTime()) > w.bounds.Grace || logged > w.bounds.LogSize+flood)
}

// end signals the groups that hold the locks. A lock names its holder only
// while that lives, so no stranger with a reused id is hit.
//
// Terragrunt is not interrupted while its engine runs: it would pass the signal
// on, and an engine that gets two exits without saving its state.
func (w *watch) end(overdue bool) error {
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

// sweep follows the end of a stopped step, and kills what that left behind. It
// passes over a group that was interrupted so long ago that its id may be another's.
func (w *watch) sweep() {
	names, _ := fs.Glob(os.DirFS(w.dir), interruptMark+"*")
	for _, name := range names {
		group, unnamed := strconv.Atoi(strings.TrimPrefix(name, interruptMark))
		if info, err := os.Lstat(filepath.Join(w.dir, name)); unnamed == nil && err == nil && time.Since(info.ModTime()) < recently {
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

// holder returns the id of the process that has a record lock, or 0.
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
