package e2e

import (
	"cmp"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/planwarden/planwarden/internal/testbed"
)

// service is one `planwarden serve`. It can be stopped and started again, at the same address.
type service struct {
	daemon
	address string
	// program, unless empty, runs in place of the built binary.
	program string
}

var services atomic.Int32

func newService(t testing.TB) *service {
	t.Helper()
	// On a loopback address of its own, nothing takes its port while it is stopped. Only Linux has those.
	n := services.Add(1)
	listener, err := net.Listen("tcp", fmt.Sprintf("127.1.%d.%d:0", n/250, n%250+1))
	if err != nil {
		listener, err = net.Listen("tcp", "127.0.0.1:0")
	}
	must(t, err)
	s := &service{daemon: daemon{t: t, dir: t.TempDir()}, address: listener.Addr().String()}
	must(t, listener.Close())
	t.Cleanup(func() {
		s.kill()
		if t.Failed() {
			t.Logf("planwarden's log:\n%s", s.log())
		}
	})
	return s
}

func (s *service) url(path string) string { return "http://" + s.address + path }

// configure writes the configuration, to which it adds listen and data_dir.
func (s *service) configure(yaml string) {
	must(s.t, os.WriteFile(filepath.Join(s.dir, "planwarden.yaml"),
		[]byte("listen: "+s.address+"\ndata_dir: data\n"+yaml), 0o600))
}

// planwarden returns a command of the built binary, with the pinned engines first on its PATH.
func planwarden(t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	tools := filepath.Dir(testbed.Tool(t, "tofu"))
	path, err := binary()
	must(t, err)
	cmd := exec.Command(path, args...)
	cmd.Env = append(os.Environ(), "CHECKPOINT_DISABLE=1", "PATH="+tools+string(os.PathListSeparator)+os.Getenv("PATH"))
	return cmd
}

// command returns a command of the service's program, with its configuration.
func (s *service) command(args ...string) *exec.Cmd {
	cmd := planwarden(s.t, append(args, "--config", filepath.Join(s.dir, "planwarden.yaml"))...)
	cmd.Path = cmp.Or(s.program, cmd.Path)
	return cmd
}

// start returns once the service answers /healthz.
func (s *service) start() {
	s.t.Helper()
	s.launch(s.command("serve"), (*exec.Cmd).Start)
	eventually(s.t, "the service to answer", func() bool {
		s.wantRunning()
		status, _ := s.call(http.MethodGet, "/healthz", nil, nil)
		return status == http.StatusOK
	})
}

// call returns an answer's status and body, or 0 and the error.
func (s *service) call(method, path string, header http.Header, body io.Reader) (int, string) {
	request, err := http.NewRequest(method, s.url(path), body)
	must(s.t, err)
	request.Header = header
	request.Close = true
	answer, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err.Error()
	}
	defer func() { _ = answer.Body.Close() }()
	text, _ := io.ReadAll(answer.Body)
	return answer.StatusCode, strings.TrimSpace(string(text))
}
