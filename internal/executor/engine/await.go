package engine

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

const pollInterval = 25 * time.Millisecond

// Exit is how an apply ended.
type Exit struct {
	// Started is false when the engine certainly never ran.
	Started bool
	// Known is false when there is no exit code: the engine or its runner was killed.
	Known bool
	Code  int
	// Hook is the name of the hook at which the run stopped, or "".
	Hook string
	// Stopped is why the apply was stopped early: one of the StoppedBy constants, or "". It is "" for an apply that
	// succeeded despite the stop.
	Stopped string
}

// Await waits until neither the runner nor the engine of the apply in dir is
// alive. Any process on the host may call it, any number of times.
//
// An empty folder means that nothing started, and a missing folder means that the outcome is unknown. So create the
// folder before recording elsewhere that the apply has started.
func Await(ctx context.Context, dir string) (Exit, error) {
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	watch := newWatchdog(dir)
	for {
		alive, err := running(dir)
		if err != nil {
			return Exit{}, fmt.Errorf("look for the apply: %w", err)
		}
		if !alive {
			break
		}
		if supervised, _ := probe(filepath.Join(dir, runnerLock), flocked); !supervised {
			_ = watch.enforce() // What fails is tried again on the next round.
		}
		select {
		case <-ctx.Done():
			return Exit{}, ctx.Err()
		case <-ticker.C:
		}
	}
	watch.killLeftovers()
	releaseReserve(dir)
	exit, err := readExit(dir)
	if exit.Started && !exit.Known {
		_ = keepErroredState(dir) // If it stays in the root, ErroredState finds it there.
	}
	return exit, err
}

// running checks the locks in the order in which they are handed over, so that it cannot miss a handover.
func running(dir string) (bool, error) {
	if alive, err := probe(filepath.Join(dir, runnerLock), flocked); alive || err != nil {
		return alive, err
	}
	if alive, err := probe(filepath.Join(dir, engineLock), recordLocked); alive || err != nil {
		return alive, err
	}
	return probe(filepath.Join(dir, wrappedLock), recordLocked)
}

// Running reports whether the apply in dir is known to be running.
func Running(dir string) bool {
	alive, _ := running(dir) // A folder that cannot be read has no apply to wait for.
	return alive
}

// Occupies reports whether the apply in dir still needs its checkout. That is so while it runs, and while an errored
// state cannot be moved out of the checkout.
func Occupies(dir string) bool {
	if alive, err := running(dir); alive || err != nil {
		return true
	}
	return keepErroredState(dir) != nil
}

// probe tests a lock file with locked. A missing file is not locked.
func probe(path string, locked func(fd uintptr) (bool, error)) (bool, error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	defer func() { _ = file.Close() }()
	return locked(file.Fd())
}

func flocked(fd uintptr) (bool, error) {
	err := syscall.Flock(int(fd), syscall.LOCK_SH|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return true, nil
	}
	return false, err
}

func recordLocked(fd uintptr) (bool, error) {
	lock := syscall.Flock_t{Type: syscall.F_RDLCK}
	err := syscall.FcntlFlock(fd, syscall.F_GETLK, &lock)
	return err == nil && lock.Type != syscall.F_UNLCK, err
}

func readExit(dir string) (Exit, error) {
	if !exists(dir) {
		return Exit{Started: true}, nil // The record is lost, so the engine may have run.
	}
	if _, err := os.Stat(filepath.Join(dir, startedFile)); errors.Is(err, fs.ErrNotExist) {
		return Exit{Stopped: stopped(dir)}, nil
	}
	code, written, err := readCode(filepath.Join(dir, exitFile))
	if err != nil {
		return Exit{Started: true}, fmt.Errorf("read the apply's exit code: %w", err)
	}
	exit := Exit{Started: true, Hook: string(readRegular(filepath.Join(dir, hookFile)))}
	if written && code >= 0 {
		exit.Known, exit.Code = true, code
	}
	if !exit.Known || exit.Code != 0 {
		exit.Stopped = stopped(dir)
	}
	return exit, nil
}
