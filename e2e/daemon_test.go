package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// daemon is what a service and an agent have in common: a folder, and a process that comes and goes.
type daemon struct {
	t testing.TB
	// dir has the configuration, the log, and data_dir as "data".
	dir     string
	process *exec.Cmd
	ended   chan struct{}
}

func (d *daemon) dataDir() string { return filepath.Join(d.dir, "data") }

func (d *daemon) log() string {
	data, _ := os.ReadFile(filepath.Join(d.dir, "log"))
	return string(data)
}

// launch has begin start a process, which adds to the log.
func (d *daemon) launch(process *exec.Cmd, begin func(*exec.Cmd) error) {
	d.t.Helper()
	log, err := os.OpenFile(filepath.Join(d.dir, "log"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	must(d.t, err)
	process.Stdout, process.Stderr = log, log
	must(d.t, begin(process))
	must(d.t, log.Close())
	ended := make(chan struct{})
	d.process, d.ended = process, ended
	go func() {
		_ = process.Wait()
		close(ended)
	}()
}

func (d *daemon) hasEnded() bool {
	select {
	case <-d.ended:
		return true
	default:
		return false
	}
}

func (d *daemon) wantRunning() {
	d.t.Helper()
	if d.hasEnded() {
		d.t.Fatal("the process ended")
	}
}

// stop asks the process to end, and waits for it.
func (d *daemon) stop() { d.signal(syscall.SIGTERM) }

// kill ends the process as a crash would. An apply that it started goes on.
func (d *daemon) kill() { d.signal(syscall.SIGKILL) }

// signal sends one that ends the process, and waits for that.
func (d *daemon) signal(signal syscall.Signal) {
	if d.process == nil {
		return
	}
	d.send(signal)
	select {
	case <-d.ended:
	case <-time.After(deadline):
		d.t.Errorf("the process ignored %v", signal)
		d.send(syscall.SIGKILL)
	}
	d.process = nil
}

// send does not wait. The process may have ended already.
func (d *daemon) send(signal syscall.Signal) { _ = d.process.Process.Signal(signal) }

// descendants lists a process's children and theirs, parents first. It needs Linux.
func descendants(pid int) (found []int) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		text, _ := os.ReadFile(list)
		for _, field := range strings.Fields(string(text)) {
			child, _ := strconv.Atoi(field)
			found = append(append(found, child), descendants(child)...)
		}
	}
	return found
}

// runners keeps of some processes those that are this daemon's runners, and not strangers with a reused id.
func (d *daemon) runners(pids []int) []int {
	return slices.DeleteFunc(slices.Clone(pids), func(pid int) bool {
		line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
		return !holds(string(line), filepath.Join(d.dataDir(), "runs"))
	})
}

// loseHost kills the process and all that it has started, as a power cut would.
// That includes the orphans of its earlier processes.
func (d *daemon) loseHost(orphans ...int) {
	if d.process == nil {
		return
	}
	d.send(syscall.SIGSTOP)
	started := descendants(d.process.Process.Pid)
	for _, runner := range d.runners(orphans) {
		started = append(append(started, runner), descendants(runner)...)
	}
	for _, signal := range []syscall.Signal{syscall.SIGSTOP, syscall.SIGKILL} {
		for _, pid := range started {
			_ = syscall.Kill(pid, signal)
		}
	}
	d.kill()
}
