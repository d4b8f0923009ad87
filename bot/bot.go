package bot

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/executor/engine"
	"github.com/planwarden/planwarden/internal/executor/planner"
	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/metrics"
	"github.com/planwarden/planwarden/internal/notify"
	"github.com/planwarden/planwarden/internal/plan/redact"
	"github.com/planwarden/planwarden/internal/repo/git"
	"github.com/planwarden/planwarden/internal/store"
	"github.com/planwarden/planwarden/internal/store/queue"
	"github.com/planwarden/planwarden/internal/store/seal"
)

// Options are what a Bot is made from. All are required.
type Options struct {
	Config  *config.Server
	Store   store.Store
	Forges  map[string]forge.Forge
	Engines *engine.Engines
	Box     *seal.Box
	// Client reaches iTop and chat.
	Client *http.Client
	// Secrets hides those of Config.
	Secrets *redact.Redactor
	Log     *slog.Logger
	Metrics *metrics.Metrics
}

// Bot is one replica of the service.
type Bot struct {
	opts    Options
	born    time.Time
	host    string
	mirrors *git.Mirrors
	planner *planner.Planner
	chat    *notify.Sender
	workers *queue.Pool
	memo    record.Memo
	// Once stopping is set no run starts, and the shutdown waits until none is applying.
	// Once overdue is set, those are interrupted.
	stopping, overdue atomic.Bool
	applying          atomic.Int32
	// turns counts those on a request's keys that have begun, and working those that have not ended.
	turns, working atomic.Int64
	// unspawned has the folder of each step that this process may have committed as started, and has not spawned.
	unspawned sync.Map
}

// New makes a Bot. It touches no network.
func New(opts Options) (*Bot, error) {
	host, err := hostID(filepath.Join(opts.Config.DataDir, "host-id"))
	if err != nil {
		return nil, fmt.Errorf("identifying data_dir: %w", err)
	}
	opts.Metrics.Watch(opts.Store, metrics.Queues{Runs: runQueue, Effects: effectQueue}, opts.Log)
	return &Bot{
		opts:    opts,
		born:    time.Now(),
		host:    host,
		mirrors: git.New(filepath.Join(opts.Config.DataDir, "mirrors"), opts.Config.CAFile),
		planner: newPlanner(opts),
		chat:    notify.NewSender(opts.Client),
		workers: queue.NewPool(opts.Store, opts.Config.Lease, opts.Log),
	}, nil
}

func newPlanner(opts Options) *planner.Planner {
	p := planner.New(planner.Options{
		Dir: filepath.Join(opts.Config.DataDir, "work"), Engines: opts.Engines, Warm: opts.Config.WarmCheckouts, Secrets: opts.Config.Secrets(), Limits: opts.Config.Limits,
	})
	if err := p.Sweep(); err != nil {
		opts.Log.Warn("starting with old checkouts on disk", "error", err)
	}
	return p
}

// hostID names a data folder, which is where a run's outcome is found after a
// restart. A host name would not do: containers change theirs.
func hostID(path string) (string, error) {
	data, err := os.ReadFile(path)
	if id := strings.TrimSpace(string(data)); id != "" || err != nil && !os.IsNotExist(err) {
		return id, err
	}
	id := rand.Text()
	return id, os.WriteFile(path, []byte(id+"\n"), 0o600)
}

// page returns the address of a dashboard page, or "" when there is no dashboard.
func (b *Bot) page(kind, key string) string {
	if !b.opts.Config.HasDashboard() {
		return ""
	}
	return b.opts.Config.PublicURL + (&url.URL{Path: "/" + kind + "/" + key}).EscapedPath()
}

// setMember returns list with or without item.
func setMember[T comparable](list []T, item T, member bool) []T {
	if !member {
		return slices.DeleteFunc(slices.Clone(list), func(other T) bool { return other == item })
	}
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

// since keeps the time at which a condition began, for as long as it holds.
func since(began time.Time, holds bool) time.Time {
	if !holds {
		return time.Time{}
	}
	return cmp.Or(began, time.Now())
}
