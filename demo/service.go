package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/planwarden/planwarden/internal/executor/sandbox"
	"github.com/planwarden/planwarden/internal/testbed"
)

// stepTimeout is how long a step may take on a slow, busy machine.
const stepTimeout = 90 * time.Second

// lifeline is a shell script that runs its arguments, and sends SIGTERM to their process group when descriptor 3 is
// closed. The kernel closes our end of that pipe however this process ends.
const lifeline = `(read -r _ <&3; kill -s TERM 0) & exec "$@" 3<&-`

const configuration = `listen: %s
public_url: %s
admin_token: %q
data_dir: data
forges:
  gitea:
    url: %s
    token: %q
    webhook_secret: %q
repos:
  - match: infra/demo
    approvals: 1
`

// service is `planwarden serve`, on its embedded store.
type service struct {
	url           string
	adminToken    string
	webhookSecret string
	config, log   string

	lifeline *os.File
	ended    chan struct{}
}

// newService writes a configuration for a free port into dir.
func newService(dir, giteaURL, token string) (*service, error) {
	port, err := testbed.FreePort()
	if err != nil {
		return nil, err
	}
	s := &service{
		url:           "http://127.0.0.1:" + port,
		adminToken:    rand.Text(),
		webhookSecret: rand.Text(),
		config:        filepath.Join(dir, "planwarden.yaml"),
		log:           filepath.Join(dir, "planwarden.log"),
		ended:         make(chan struct{}),
	}
	text := fmt.Appendf(nil, configuration, "127.0.0.1:"+port, s.url, s.adminToken, giteaURL, token, s.webhookSecret)
	if sandbox.Support() != nil {
		text = append(text, "sandbox: {mode: off}\n"...) // The demo plans only its own code.
	}
	return s, os.WriteFile(s.config, text, 0o600)
}

// start returns once the service answers.
func (s *service) start(ctx context.Context, binary string) error {
	if _, err := exec.LookPath(binary); err != nil {
		return fmt.Errorf("%w; `make demo` builds it", err)
	}
	tofu, err := testbed.FindTool("tofu")
	if err != nil {
		return err
	}
	cmd := exec.Command("/bin/sh", "-c", lifeline, "sh", binary, "serve", "--config", s.config)
	// The user's settings for git, OpenTofu and proxies stay out.
	cmd.Env = []string{"HOME=" + filepath.Dir(s.config), "PATH=" + filepath.Dir(tofu) + ":" + os.Getenv("PATH")}
	if err := s.spawn(cmd); err != nil {
		return fmt.Errorf("start planwarden: %w", err)
	}
	return s.await(ctx, "planwarden to answer at "+s.url, s.healthy)
}

func (s *service) spawn(cmd *exec.Cmd) error {
	log, err := os.Create(s.log)
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()
	theirs, ours, err := os.Pipe()
	if err != nil {
		return err
	}
	defer func() { _ = theirs.Close() }()
	cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = log, log, []*os.File{theirs}
	// In our group it would get Ctrl-C as well, and take the lifeline's signal for a second one.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return errors.Join(err, ours.Close())
	}
	s.lifeline = ours
	go func() {
		_ = cmd.Wait() // The log says why it ended.
		close(s.ended)
	}()
	return nil
}

func (s *service) healthy() bool {
	answer, err := (&http.Client{Timeout: time.Second}).Get(s.url + "/healthz")
	if err != nil {
		return false
	}
	_ = answer.Body.Close()
	return answer.StatusCode == http.StatusOK
}

// await waits until done returns true. It fails if the service ends first.
func (s *service) await(ctx context.Context, what string, done func() bool) error {
	limit := time.After(stepTimeout)
	for !done() {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-s.ended:
			return s.failure()
		case <-limit:
			return fmt.Errorf("timed out after %v waiting for %s", stepTimeout, what)
		case <-time.After(150 * time.Millisecond):
		}
	}
	return nil
}

// failure is the error for a service that ended unexpectedly.
func (s *service) failure() error { return fmt.Errorf("planwarden ended; %s says why", s.log) }

// stop waits for the service to end, which it does after any running apply.
func (s *service) stop() {
	if s.lifeline != nil {
		_ = s.lifeline.Close()
		<-s.ended
	}
}
