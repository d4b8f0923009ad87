// Package hub is the server's side of agents. It keeps their sessions, and makes each an executor.Worksite.
//
// An agent runs on a customer's network, and is not trusted with more than that customer's repositories.
// All that it sends is bounded (bounds.go) and checked (verify.go) before the lifecycle sees it.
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

// What one agent may ask of a replica.
const (
	mostMembers       = 16
	mostParallelPlans = 64
	// mostUploads is how many large bodies are read at once.
	mostUploads = 4
	// mostReads is how many of its requests may be at work on the forge or the store at once. Others wait.
	mostReads = 32
	// Each connection and each new status is written to the store. After a burst, there is one a second.
	newsBurst = 4 * mostMembers
)

// Bot is what the hub needs of the replica.
type Bot interface {
	// AgentsChanged is called when an agent has connected, or has told of itself anew.
	AgentsChanged(context.Context) error
	// TargetOf returns a repository of an agent's. ok is false for any other.
	TargetOf(ctx context.Context, agent string, repo record.Ref) (target executor.Target, ok bool, err error)
	NeededArchivesOf(ctx context.Context, agent string) ([]string, error)
}

// Hub implements executor.Agents. Its sessions outlast a reload.
type Hub struct {
	version string
	log     *slog.Logger
	config  atomic.Pointer[config.Server]

	// admitting lets one agent in at a time, so that each is checked against all before it.
	admitting sync.Mutex

	mu       sync.Mutex
	sessions []*session
	quotas   map[string]*quota
}

// quota is shared by the agents of one name.
type quota struct {
	news           *rate.Limiter
	uploads, reads chan struct{}
}

func (h *Hub) quotaOf(agent string) *quota {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.quotas[agent] == nil {
		h.quotas[agent] = &quota{
			news:    rate.NewLimiter(1, newsBurst),
			uploads: make(chan struct{}, mostUploads),
			reads:   make(chan struct{}, mostReads),
		}
	}
	return h.quotas[agent]
}

// New returns a Hub for a server of a version. It takes no agent before Handler is called.
func New(version string, log *slog.Logger) *Hub {
	return &Hub{version: version, log: log, quotas: map[string]*quota{}}
}

// Handler puts a configuration in force, and returns the routes under protocol.Prefix.
// transport reaches the forges. An agent that the configuration no longer has is disconnected.
func (h *Hub) Handler(cfg *config.Server, bot Bot, transport http.RoundTripper) http.Handler {
	h.config.Store(cfg)
	for _, s := range h.list() {
		if _, kept := cfg.Agents[s.agent]; !kept {
			s.close("it has left the configuration")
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

// admit says why an agent may not connect, or returns nil.
func (h *Hub) admit(agent string, hello *protocol.Hello) error {
	if !versionText.MatchString(hello.Version) {
		hello.Version = "unknown"
	}
	if hello.Protocol != protocol.Number {
		return fmt.Errorf("the agent's version, %s, speaks protocol %d, and the server's, %s, protocol %d: "+
			"install the server's version on the agent's host",
			hello.Version, hello.Protocol, h.version, protocol.Number)
	}
	if !hostID.MatchString(hello.Host) {
		return fmt.Errorf("the file host-id in the agent's data_dir is damaged: delete it")
	}
	pool := sets.Filter(h.list(), func(s *session) bool { return s.agent == agent && s.host != hello.Host })
	if len(pool) >= mostMembers {
		return fmt.Errorf("%d agents are connected as %s already, which is the most for one name", len(pool), agent)
	}
	if slices.ContainsFunc(pool, func(s *session) bool { return s.keyID != hello.KeyID }) {
		return fmt.Errorf(
			"another agent is connected as %s with another secret_key, so neither could apply the other's plans: "+
				"give all agents of that name the same secret_key",
			agent,
		)
	}
	return verifyStatus(&hello.Status)
}

// open starts a session, or says why not. It ends any earlier one of the same host, whose process has given that up.
func (h *Hub) open(agent string, hello protocol.Hello) (*session, error) {
	h.admitting.Lock()
	defer h.admitting.Unlock()
	if err := h.admit(agent, &hello); err != nil {
		return nil, err
	}
	s := &session{
		hub: h, id: rand.Text(), agent: agent, host: hello.Host, keyID: hello.KeyID, version: hello.Version,
		status: hello.Status, told: time.Now(), lease: h.config.Load().Lease,
		closed: make(chan struct{}), queued: make(chan struct{}), pending: map[int64]*pending{},
	}
	s.log = h.log.With("agent", agent, "host", hello.Host)
	s.silence = time.AfterFunc(s.lease, func() { s.close("it has been silent for a lease") })
	h.mu.Lock()
	sameHost := func(other *session) bool { return other.agent == agent && other.host == s.host }
	earlier := sets.Filter(h.sessions, sameHost)
	h.sessions = append(sets.Filter(h.sessions, func(other *session) bool { return !sameHost(other) }), s)
	h.mu.Unlock()
	for _, other := range earlier {
		other.close("it has connected anew")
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
