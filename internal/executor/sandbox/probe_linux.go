package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// A kernel, a container and a service manager can each block a part of a mechanism. So each mechanism is tested once,
// with a command that runs like a plan.
var (
	probeNamespaces = sync.OnceValue(func() error { return probe(true) })
	probeSupervisor = sync.OnceValue(func() error { return probe(false) })
)

const probeTime = time.Minute

func probe(namespaces bool) error {
	ctx, cancel := context.WithTimeout(context.Background(), probeTime)
	defer cancel()
	rules := append(systemRules(), Rule{ownProgram, Read})
	c := Command{Args: []string{ownProgram}, Env: []string{}, Dir: "/", Rules: rules, name: probeName}
	status, err := runMonitored(ctx, c, namespaces, nil)
	if err == nil && status != 0 {
		return errors.New("planwarden is not allowed to read the memory of its child processes")
	}
	return err
}

// probeMain tries to change the mode of a file under /dev/null. The supervisor answers with ENOTDIR only if it can read
// the path from this process's memory.
func probeMain() (exitCode int) {
	if errors.Is(unix.Chmod(os.DevNull+"/probe", 0o600), unix.ENOTDIR) {
		return 0
	}
	return 1
}

func (h *Host) usesNamespaces() bool { return h.namespaces && probeNamespaces() == nil }

// Protection returns how the host confines commands, or an error if it cannot protect the service's files from them.
func (h *Host) Protection() (Protection, error) {
	if err := Support(); err != nil {
		return Protection{}, err
	}
	if err := probeSupervisor(); err != nil {
		return Protection{}, fmt.Errorf("there is no seccomp listener to protect the service's files: %w "+
			"(a listener needs kernel.yama.ptrace_scope below 2, and does not work in a container "+
			"that intercepts system calls, such as LXC with mknod=1)", err)
	}
	return Protection{Namespaces: h.usesNamespaces()}, nil
}
