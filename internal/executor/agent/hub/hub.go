// Package hub is the server's side of agents. It keeps their sessions, and presents each session as an
// executor.Worksite.
//
// An agent runs on a customer's network, and is trusted only with that customer's repositories. Everything that it
// sends is limited in size (bounds.go) and validated (verify.go) before the lifecycle sees it.
package hub

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"net/http"
	"regexp"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/executor"
	"github.com/planwarden/planwarden/internal/executor/agent/protocol"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/support/sets"
)

// The limits of one agent name on one instance.
const (
	maxMembers       = 16
	maxParallelPlans = 64
	// maxUploads is how many large bodies are read at once.
	maxUploads = 4
	// maxReads is how many of its HTTP requests may use the forge or the store at once. The others wait.
	maxReads = 32
	// Each connection and each new status is written to the store. After a burst, one per second is allowed.
	updateBurst = 4 * maxMembers
)

// Bot is what the hub needs from the rest of the instance.
type Bot interface {
	// AgentsChanged is called when an agent has connected, or has sent a new status.
	AgentsChanged(context.Context) error
	// TargetOf returns a repository that is assigned to the agent. ok is false for any other repository.
	TargetOf(ctx context.Context, agent string, repo record.Ref) (target executor.Target, ok bool, err error)
	NeededArchivesOf(ctx context.Context, agent string) ([]string, error)
}

// Hub implements executor.Agents. Its sessions survive a reload.
type Hub struct {
	version string
	log     *slog.Logger
	config  atomic.Pointer[config.Server]

	// admitting serializes new connections, so that each agent is checked against all earlier ones.
	admitting sync.Mutex

	mu       sync.Mutex
	sessions []*session
	quotas   map[string]*quota
}

// quota is shared by the agents of one name.
type quota struct {
	updates        *rate.Limiter
	uploads, reads chan struct{}
}

func (h *Hub) quotaOf(agent string) *quota {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.quotas[agent] == nil {
		h.quotas[agent] = &quota{
			updates: rate.NewLimiter(1, updateBurst),
			uploads: make(chan struct{}, maxUploads),
			reads:   make(chan struct{}, maxReads),
		}
	}
	return h.quotas[agent]
}

// New returns a Hub for a server of the given version. It accepts no agent before Handler is called.
func New(version string, log *slog.Logger) *Hub {
	return &Hub{version: version, log: log, quotas: map[string]*quota{}}
}

// Handler applies a configuration, and returns the routes under protocol.Prefix. transport is used to reach the
// forges. Agents that are no longer in the configuration are disconnected.
func (h *Hub) Handler(cfg *config.Server, bot Bot, transport http.RoundTripper) http.Handler {
	h.config.Store(cfg)
	for _, s := range h.list() {
		if _, kept := cfg.Agents[s.agent]; !kept {
			s.close("the agent was removed from the configuration")
		}
	}
	return (&routes{Hub: h, cfg: cfg, bot: bot, transport: transport}).handler()
}

func (h *Hub) list() []*session {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.sessions)
}

// Members implements executor.Agents.
func (h *Hub) Members() (members []executor.Member) {
	for _, s := range h.list() {
		members = append(members, s.member())
	}
	return members
}

// Close ends every session.
func (h *Hub) Close() {
	for _, s := range h.list() {
		s.close("the server is shutting down")
	}
}

var (
	hostID      = regexp.MustCompile(`^[\w-]{1,64}$`)
	versionText = regexp.MustCompile(`^[\w .+()-]{0,100}$`)
)

// admit returns the reason why an agent may not connect, or nil.
func (h *Hub) admit(agent string, hello *protocol.Hello) error {
	if !versionText.MatchString(hello.Version) {
		hello.Version = "unknown"
	}
	if hello.Protocol != protocol.Number {
		return fmt.Errorf("the agent (version %s) uses protocol %d, but the server (version %s) uses protocol %d: "+
			"install the server's version on the agent's host",
			hello.Version, hello.Protocol, h.version, protocol.Number)
	}
	if !hostID.MatchString(hello.Host) {
		return fmt.Errorf("the file host-id in the agent's data_dir is damaged: delete it")
	}
	pool := sets.Filter(h.list(), func(s *session) bool { return s.agent == agent && s.host != hello.Host })
	if len(pool) >= maxMembers {
		return fmt.Errorf("%d agents are already connected as %s, which is the limit for one name", len(pool), agent)
	}
	if slices.ContainsFunc(pool, func(s *session) bool { return s.keyID != hello.KeyID }) {
		return fmt.Errorf("another agent is connected as %s with another secret_key, "+
			"so the two could not apply each other's plans: give all agents of that name the same secret_key", agent)
	}
	return verifyStatus(&hello.Status)
}

// open starts a session. It closes any earlier session of the same host, which that host's process has abandoned.
func (h *Hub) open(agent string, hello protocol.Hello) (*session, error) {
	h.admitting.Lock()
	defer h.admitting.Unlock()
	if err := h.admit(agent, &hello); err != nil {
		return nil, err
	}
	s := &session{
		hub: h, id: rand.Text(), agent: agent, host: hello.Host, keyID: hello.KeyID, version: hello.Version,
		status: hello.Status, statusAt: time.Now(), lease: h.config.Load().Lease,
		closed: make(chan struct{}), queued: make(chan struct{}), pending: map[int64]*pending{},
	}
	s.log = h.log.With("agent", agent, "host", hello.Host)
	s.silence = time.AfterFunc(s.lease, func() { s.close("the agent has not polled within the lease") })
	h.mu.Lock()
	sameHost := func(other *session) bool { return other.agent == agent && other.host == s.host }
	earlier := sets.Filter(h.sessions, sameHost)
	h.sessions = append(sets.Filter(h.sessions, func(other *session) bool { return !sameHost(other) }), s)
	h.mu.Unlock()
	for _, other := range earlier {
		other.close("the agent has reconnected")
	}
	s.log.Info("an agent has connected", "version", s.version)
	return s, nil
}

// find returns one of an agent's sessions, or nil.
func (h *Hub) find(agent, id string) *session {
	h.mu.Lock()
	defer h.mu.Unlock()
	if i := slices.IndexFunc(h.sessions, func(s *session) bool { return s.id == id && s.agent == agent }); i >= 0 {
		return h.sessions[i]
	}
	return nil
}

func (h *Hub) forget(s *session) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.sessions = sets.Remove(h.sessions, s)
}
