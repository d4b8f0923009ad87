package sandbox

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// adoptOrphans makes this process a subreaper, so that every process that it starts remains its descendant.
func adoptOrphans() error {
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("adopt the sandbox's orphans: %w", err)
	}
	return nil
}

// ReapOrphans reaps the children of this process that have ended, except the child with the ID started.
func ReapOrphans(started int) {
	if l, err := thisKernel(); err != nil || l.coversSignals() {
		return // Start has adopted no orphans.
	}
	for _, pid := range children() {
		if pid != started {
			_, _ = syscall.Wait4(pid, nil, syscall.WNOHANG|syscall.WALL, nil)
		}
	}
}

// killDescendants kills all descendants of this process, which must be a subreaper. The children of a killed process
// then become its own children, and are killed in the next round. Only direct children are signalled, because their IDs
// cannot be reused before they are reaped here.
func killDescendants() {
	for {
		reaped, err := syscall.Wait4(-1, nil, syscall.WNOHANG|syscall.WALL, nil)
		if errors.Is(err, syscall.ECHILD) {
			return
		}
		if reaped > 0 {
			continue
		}
		for _, pid := range children() {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
		time.Sleep(time.Millisecond)
	}
}

// children lists this process's children. It may miss one that is just starting or being adopted.
func children() (pids []int) {
	lists, _ := filepath.Glob("/proc/self/task/*/children")
	if len(lists) == 0 {
		return searchChildren()
	}
	for _, list := range lists {
		text, _ := os.ReadFile(list) // The thread may have ended.
		for _, word := range strings.Fields(string(text)) {
			if pid, err := strconv.Atoi(word); err == nil {
				pids = append(pids, pid)
			}
		}
	}
	return pids
}

// searchChildren reads the parent of every process, for kernels without CONFIG_PROC_CHILDREN.
func searchChildren() (pids []int) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		if parent, _ := parentOf(pid); parent == os.Getpid() {
			pids = append(pids, pid)
		}
	}
	return pids
}

// parentOf returns the parent of a process, or of the process that a thread belongs to.
func parentOf(pid int) (parent int, exists bool) {
	// The line is "PID (NAME) STATE PARENT …", and the name may hold any character.
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if len(fields) < 2 {
		return 0, false
	}
	parent, err := strconv.Atoi(fields[1])
	return parent, err == nil
}
