// Package local executes on this machine, with its files in data_dir.
package local

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/executor"
	"github.com/planwarden/planwarden/internal/executor/engine"
	"github.com/planwarden/planwarden/internal/executor/planner"
	"github.com/planwarden/planwarden/internal/plan/redact"
	"github.com/planwarden/planwarden/internal/repo/git"
	"github.com/planwarden/planwarden/internal/store/seal"
	"github.com/planwarden/planwarden/internal/support/cabundle"
)

// Options are what a Host is made from. All are required.
type Options struct {
	Config  *config.Server
	Engines *engine.Engines
	Box     *seal.Box
	// Client reaches Proxmox and GitLab.
	Client *http.Client
	// Secrets hides all those of Config, in work that is for no one repository.
	Secrets *redact.Redactor
	Log     *slog.Logger
}

// Host is this machine.
type Host struct {
	opts    Options
	id      string
	mirrors *git.Mirrors
	planner *planner.Planner
	// shared hides the secrets that no repository's work may show.
	shared *redact.Redactor
}

// New returns the Host, after removing the checkouts of an earlier process. It touches no network.
func New(opts Options) (*Host, error) {
	cfg := opts.Config
	id, err := hostID(cfg.DataDir)
	if err != nil {
		return nil, fmt.Errorf("identifying data_dir: %w", err)
	}
	p := planner.New(opts.forPlanner())
	if err := p.RemoveOldCheckouts(); err != nil {
		opts.Log.Warn("starting with old checkouts on disk", "error", err)
	}
	return newHost(opts, id, git.New(filepath.Join(cfg.DataDir, "mirrors"), cfg.CAFile), p), nil
}

func newHost(opts Options, id string, mirrors *git.Mirrors, p *planner.Planner) *Host {
	return &Host{opts: opts, id: id, mirrors: mirrors, planner: p, shared: redact.New(opts.Config.SharedSecrets()...)}
}

// With returns the Host for another configuration with the same data_dir.
// It shares h's mirrors and checkouts, so the work that h has under way goes on undisturbed.
func (h *Host) With(opts Options) *Host {
	opts.Engines.Downloads().ShareLocks(h.opts.Engines.Downloads())
	h.mirrors.SetCAFile(opts.Config.CAFile)
	return newHost(opts, h.id, h.mirrors, h.planner.With(opts.forPlanner()))
}

func (o Options) forPlanner() planner.Options {
	return planner.Options{
		Dir: filepath.Join(o.Config.DataDir, "work"), Engines: o.Engines,
		Warm: o.Config.WarmCheckouts, Secrets: o.Config.SharedSecrets(), Limits: o.Config.Limits, Client: o.Client,
	}
}

const hostIDFile = "host-id"

// StoredID returns the ID of the Host that has used a data folder, or "".
func StoredID(dataDir string) (string, error) {
	data, err := os.ReadFile(filepath.Join(dataDir, hostIDFile))
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return strings.TrimSpace(string(data)), err
}

// hostID names a data folder. A host name would not do: containers change theirs.
func hostID(dataDir string) (string, error) {
	id, err := StoredID(dataDir)
	if id != "" || err != nil {
		return id, err
	}
	id = rand.Text()
	return id, os.WriteFile(filepath.Join(dataDir, hostIDFile), []byte(id+"\n"), 0o600)
}

// ID implements executor.Host.
func (h *Host) ID() string { return h.id }

// For implements executor.Host.
func (h *Host) For(target executor.Target) executor.Executor {
	return &worksite{Host: h, Target: target, mirror: h.mirrors.Repo(target.Ref.Forge + "/" + target.Ref.Repo)}
}

// worksite is the host at work on one target.
type worksite struct {
	*Host
	executor.Target
	mirror *git.Repo
}

// client trusts the target's own ca_file too.
func (w *worksite) client() *http.Client { return cabundle.Trusting(w.opts.Client, w.Repo.CACerts) }

// secrets hides the service's secrets and the target's own variables.
func (w *worksite) secrets() *redact.Redactor { return w.shared.With(w.Repo.VariableSecrets()...) }

// explain returns an error's text with secrets masked.
func (w *worksite) explain(err error) string { return w.secrets().String(err.Error()) }

func (w *worksite) warnUnremoved(err error) {
	if err != nil {
		w.Log.Warn("cannot remove a checkout", "error", err)
	}
}
