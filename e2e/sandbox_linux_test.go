package e2e

import (
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

// refuse returns a piece of a seccomp profile. It fails a system call whose
// first argument has one of the bits, or any such call if bits is 0.
func refuse(call, bits uint32, errno unix.Errno) []unix.SockFilter {
	const load, jump = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, unix.BPF_JMP | unix.BPF_K
	body := []unix.SockFilter{{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(errno)}}
	if bits != 0 {
		body = append([]unix.SockFilter{{Code: load, K: 16}, {Code: jump | unix.BPF_JSET, K: bits, Jf: 1}}, body...)
	}
	return append([]unix.SockFilter{{Code: load}, {Code: jump | unix.BPF_JEQ, K: call, Jf: uint8(len(body))}}, body...)
}

// underProfile runs cmd as a container with this seccomp profile would, and returns its output.
func underProfile(t *testing.T, profile []unix.SockFilter, cmd *exec.Cmd) (output string, err error) {
	t.Helper()
	profile = append(slices.Clone(profile), unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW})
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread() // The thread keeps the profile, so no other goroutine may get it.
		program := unix.SockFprog{Len: uint16(len(profile)), Filter: &profile[0]}
		if err = unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
			return
		}
		if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0,
			uintptr(unsafe.Pointer(&program))); errno != 0 {
			err = errno
			return
		}
		var printed []byte
		printed, err = cmd.CombinedOutput()
		output = string(printed)
	}()
	<-done
	return output, err
}

func TestTheServiceStartsOnlyWithASandbox(t *testing.T) {
	t.Parallel()
	needSandbox(t)
	noLandlock := refuse(unix.SYS_LANDLOCK_CREATE_RULESET, 0, unix.ENOSYS)
	// Docker's default profile does this.
	noNamespaces := refuse(unix.SYS_CLONE, unix.CLONE_NEWNS|unix.CLONE_NEWUSER|unix.CLONE_NEWPID, unix.EPERM)
	noSeccomp := refuse(unix.SYS_SECCOMP, 0, unix.EPERM)
	// The test holds the service's port, so a service that gets past its sandbox ends there.
	occupier := httptest.NewServer(http.NotFoundHandler())
	defer occupier.Close()
	const started = "choose another address with `listen`"
	for name, tt := range map[string]struct {
		profile []unix.SockFilter
		sandbox string
		want    []string
	}{
		"no Landlock": {noLandlock, "{}",
			[]string{"plans need a sandbox", "lacks Landlock", "sandbox.mode: off"}},
		"nor namespaces":      {slices.Concat(noLandlock, noNamespaces), "{}", []string{"lacks Landlock"}},
		"the old default":     {noLandlock, "{mode: auto}", []string{"plans need a sandbox"}},
		"turned off":          {noLandlock, "{mode: off}", []string{"WITHOUT A SANDBOX", started}},
		"a default container": {noNamespaces, "{}", []string{"Landlock sandbox, without namespaces", started}},
		"nor a supervisor": {slices.Concat(noNamespaces, noSeccomp), "{}",
			[]string{"seccomp listener", "sandbox.mode: off"}},
		"only namespaces": {noSeccomp, "{}", []string{"seccomp listener", "ptrace_scope"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newService(t)
			s.address = occupier.Listener.Addr().String()
			s.configure("forges: {gitlab: {url: \"" + occupier.URL +
				"\", token: CANARY-token}}\nrepos: [{match: a/b}]\nsandbox: " + tt.sandbox)
			output, err := underProfile(t, tt.profile,
				planwarden(t, "serve", "--config", filepath.Join(s.dir, "planwarden.yaml")))
			if err == nil {
				t.Error("the exit code is 0")
			}
			wantAll(t, output, tt.want...)
			if !slices.Contains(tt.want, started) {
				wantNone(t, output, started)
			}
		})
	}
}
