package sandbox

import (
	"io"
	"os"
	"os/exec"
	"time"
)

// connectOutput connects a monitor's standard output and error to the writers of a command. Package exec would
// do that too, but its copies cannot be waited for without waiting for the monitor's exit.
// Call finish once the command has ended.
func connectOutput(monitor *exec.Cmd, c Command) (finish func(), err error) {
	newStdout := os.Pipe
	if c.PrivateStdout {
		newStdout = socketPair
	}
	stdout, finishStdout, err := copyTo(c.Stdout, newStdout)
	if err != nil {
		return nil, err
	}
	monitor.Stdout = stdout
	if c.Stderr == c.Stdout {
		monitor.Stderr = stdout // One pipe keeps the lines in order.
		return finishStdout, nil
	}
	stderr, finishStderr, err := copyTo(c.Stderr, os.Pipe)
	if err != nil {
		finishStdout()
		return nil, err
	}
	monitor.Stderr = stderr
	return func() {
		finishStdout()
		finishStderr()
	}, nil
}

// copyTo returns the writing end of a new pipe or socket, whose data is copied to w. Call finish once all
// processes that write to it have ended. A file or a nil writer needs no copy, and is returned as it is.
func copyTo(w io.Writer, newPair func() (ours, theirs *os.File, err error)) (_ io.Writer, finish func(), err error) {
	if _, isFile := w.(*os.File); isFile || w == nil {
		return w, func() {}, nil
	}
	ours, theirs, err := newPair()
	if err != nil {
		return nil, nil, err
	}
	copied := make(chan struct{})
	go func() {
		defer close(copied)
		_, _ = io.Copy(w, ours) // If w refuses more data, the command finds its output closed.
		_ = ours.Close()
	}()
	return theirs, func() {
		_ = theirs.Close()
		_ = ours.SetReadDeadline(time.Now().Add(monitorDelay))
		<-copied
	}, nil
}
