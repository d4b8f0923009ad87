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
	"syscall"
	"testing"
	"time"

	"github.com/planwarden/planwarden/internal/testbed"
)

// service is one `planwarden serve`. It can be stopped and started again, at the same address.
type service struct {
	t       testing.TB
	address string
	// dir has the configuration, the log, and data_dir as "data".
	dir string
	// program, unless empty, runs in place of the built binary.
	program string
	process *exec.Cmd
	ended   chan struct{}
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
	s := &service{t: t, address: listener.Addr().String(), dir: t.TempDir()}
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

func (s *service) dataDir() string { return filepath.Join(s.dir, "data") }

// configure writes the configuration, to which it adds listen and data_dir.
func (s *service) configure(yaml string) {
	must(s.t, os.WriteFile(filepath.Join(s.dir, "planwarden.yaml"), []byte("listen: "+s.address+"\ndata_dir: data\n"+yaml), 0o600))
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
	log, err := os.OpenFile(filepath.Join(s.dir, "log"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	must(s.t, err)
	process, ended := s.command("serve"), make(chan struct{})
	process.Stdout, process.Stderr = log, log
	must(s.t, process.Start())
	must(s.t, log.Close())
	s.process, s.ended = process, ended
	go func() {
		_ = process.Wait()
		close(ended)
	}()
	eventually(s.t, "the service to answer", func() bool {
		select {
		case <-ended:
			s.t.Fatal("the service ended")
		default:
		}
		status, _ := s.call(http.MethodGet, "/healthz", nil, nil)
		return status == http.StatusOK
	})
}

// stop asks the service to end, and waits for it.
func (s *service) stop() { s.signal(syscall.SIGTERM) }

// kill ends the service as a crash would. An apply that it started goes on.
func (s *service) kill() { s.signal(syscall.SIGKILL) }

func (s *service) signal(signal syscall.Signal) {
	if s.process == nil {
		return
	}
	_ = s.process.Process.Signal(signal)
	select {
	case <-s.ended:
	case <-time.After(deadline):
		s.t.Errorf("the service ignored %v", signal)
		_ = s.process.Process.Kill()
	}
	s.process = nil
}

func (s *service) log() string {
	data, _ := os.ReadFile(filepath.Join(s.dir, "log"))
	return string(data)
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
