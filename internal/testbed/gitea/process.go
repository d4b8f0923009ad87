package gitea

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/planwarden/planwarden/internal/support/shell"
	"github.com/planwarden/planwarden/internal/testbed"
)

//go:embed app.ini
var appINI string

// lifeline is a script that runs its arguments, and kills their process group at end of file on descriptor 3. On any
// Unix, the kernel closes the other end of that pipe when this process dies.
const lifeline = `(read -r _ <&3; kill -s KILL 0) & exec "$@" 3<&-`

// process is a Gitea installation and, once served, its web server.
type process struct {
	account account
	home    string
	binary  string
	url     string

	lifeline *os.File
	exited   chan struct{}
}

func newProcess(dir string) (*process, error) {
	binary, err := testbed.FindTool("gitea")
	if err != nil {
		return nil, err
	}
	p := &process{}
	p.account, err = findAccount()
	if err != nil {
		return nil, err
	}
	p.home, err = p.account.makeHome(dir)
	if err != nil {
		return nil, err
	}
	p.binary, err = p.account.provide(binary, p.home)
	if err == nil {
		err = p.writeHooks()
	}
	if err != nil {
		p.stop()
		return nil, err
	}
	return p, nil
}

// writeHooks replaces the git hooks that Gitea puts in each repository. Each hook starts the Gitea binary, which is
// most of the cost of a push. So these hooks skip Gitea's internal pushes, and there is no update hook.
func (p *process) writeHooks() error {
	dir := filepath.Join(p.home, "hooks")
	err := errors.Join(os.Mkdir(dir, 0o700), p.account.own(dir))
	for _, hook := range []string{"pre-receive", "post-receive"} {
		path := filepath.Join(dir, hook)
		script := fmt.Sprintf("#!/bin/sh\n[ \"$GITEA_INTERNAL_PUSH\" = true ] || exec %s hook --config=%s %s\n",
			shell.Quote(p.binary), shell.Quote(p.configPath()), hook)
		// A child forked meanwhile would hold the script open, and it could not be run.
		syscall.ForkLock.RLock()
		//nolint:gosec // A hook must be executable.
		err = errors.Join(err, os.WriteFile(path, []byte(script), 0o700), p.account.own(path))
		syscall.ForkLock.RUnlock()
	}
	return err
}

// serve starts the web server and waits until it is healthy. If another process takes the port first, serve tries
// another port.
func (p *process) serve() (err error) {
	for range 3 {
		if err = p.configure(); err != nil {
			return err
		}
		if err = p.spawn(); err != nil {
			return err
		}
		if err = p.await(); err == nil || !strings.Contains(err.Error(), "address already in use") {
			return err
		}
		p.kill()
	}
	return err
}

func (p *process) configure() error {
	port, err := testbed.FreePort()
	if err != nil {
		return err
	}
	p.url = "http://127.0.0.1:" + port
	values := map[string]string{"user": p.account.name, "home": p.home, "port": port}
	config := os.Expand(appINI, func(name string) string { return values[name] })
	if err := os.WriteFile(p.configPath(), []byte(config), 0o600); err != nil {
		return err
	}
	return p.account.own(p.configPath())
}

func (p *process) configPath() string { return filepath.Join(p.home, "app.ini") }
func (p *process) logPath() string    { return filepath.Join(p.home, "gitea.log") }

func (p *process) spawn() error {
	log, err := os.Create(p.logPath())
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()
	theirs, ours, err := os.Pipe()
	if err != nil {
		return err
	}
	defer func() { _ = theirs.Close() }()

	cmd := p.command("/bin/sh", "-c", lifeline, "sh", p.binary, "--config", p.configPath(), "web")
	cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = log, log, []*os.File{theirs}
	if err := cmd.Start(); err != nil {
		return errors.Join(err, ours.Close())
	}
	exited := make(chan struct{})
	p.lifeline, p.exited = ours, exited
	go func() {
		_ = cmd.Wait() // The log says why it ended.
		close(exited)
	}()
	return nil
}

func (p *process) await() error {
	health, err := http.NewRequestWithContext(context.Background(), http.MethodGet, p.url+"/api/healthz", nil)
	if err != nil {
		return err
	}
	poll(func() bool {
		select {
		case <-p.exited:
			err = errors.New("it exited")
			return true
		default:
			err = send(health, nil)
			return err == nil
		}
	})
	if err != nil {
		log, _ := os.ReadFile(p.logPath())
		return fmt.Errorf("%w; its log:\n%s", err, log)
	}
	return nil
}

// run runs one of Gitea's own commands.
func (p *process) run(args ...string) error {
	out, err := p.command(p.binary, append([]string{"--config", p.configPath()}, args...)...).CombinedOutput()
	if err != nil {
		return fmt.Errorf("gitea %s: %w\n%s", args[0], err, out)
	}
	return nil
}

func (p *process) command(program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(context.Background(), program, args...)
	cmd.Dir = p.home
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "USER=" + p.account.name, "HOME=" + p.home,
		"GITEA_WORK_DIR=" + p.home,
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Credential: p.account.credential}
	return cmd
}

func (p *process) kill() {
	if p.lifeline != nil {
		_ = p.lifeline.Close()
		<-p.exited
	}
}

func (p *process) stop() {
	p.kill()
	// Gitea's git processes have groups of their own, and may write for a moment longer.
	poll(func() bool { return os.RemoveAll(p.home) == nil })
}
