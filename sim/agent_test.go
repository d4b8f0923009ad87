package sim

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/executor"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
)

const agentName = "site"

// session is an agent's connection to one process of the service.
type session struct {
	agent  *host
	server *process
	since  time.Time
	// closed is closed when the session ends.
	closed context.Context
	close  func()
}

// connected returns the session of an agent's machine, or nil.
func (h *host) connected() *session {
	if h.session == nil || h.session.closed.Err() != nil {
		return nil
	}
	return h.session
}

// connect has an agent open a session with any process that is up.
func (h *host) connect(up []*process) {
	s := &session{agent: h, server: pick(h.world, up), since: time.Now()}
	s.closed, s.close = context.WithCancel(s.server.ctx)
	h.session = s
	h.note("%s connects to %s", h.name, s.server.name)
	s.server.spawn("connect", func(ctx context.Context) {
		_ = s.server.bot.AgentsChanged(ctx) // The next report makes up for it.
	})
}

// disconnect cuts an agent off for a while. If it dies, so may its engines.
func (h *host) disconnect(away time.Duration, powerCut bool) {
	h.note("! %s is cut off for %s (power cut: %t)", h.name, away, powerCut)
	h.happened["an agent is cut off"] = true
	if s := h.connected(); s != nil {
		s.close()
	}
	h.leave(away, powerCut)
}

// Members implements executor.Agents.
func (p *process) Members() (members []executor.Member) {
	for _, h := range p.hosts {
		if s := h.connected(); s != nil && s.server == p {
			members = append(members, executor.Member{
				Agent: agentName, Host: h.name, Told: s.since, For: s.worksite,
				Status: executor.Status{ParallelPlans: 2, Repos: []config.Profile{{
					Match: repoPath, Cluster: &config.ClusterProfile{BackupStorage: "backups", BackupSeconds: 3600},
				}}},
			})
		}
	}
	return members
}

func (s *session) worksite(t executor.Target) executor.Worksite {
	return checkout{link: link{process: s.server, machine: s.agent, session: s}, ref: t.Ref}
}

// link is how a process reaches a machine that executes: its own, or an agent's through a session.
type link struct {
	*process
	machine *host
	session *session
}

// cut returns the error of a call over a session that has ended.
func (l link) cut() error {
	if l.session != nil && l.session.closed.Err() != nil {
		return executor.ErrDisconnected
	}
	return nil
}

// call is process.call, but the call is not made if the session ends meanwhile.
func (l link) call(ctx context.Context, what string, do func() error) error {
	if l.session == nil && l.agents > 0 {
		l.violate("the server does %s itself", what)
	}
	return l.process.call(ctx, what, func() error {
		if err := l.cut(); err != nil {
			return err
		}
		return do()
	})
}

// askMachine is ask for a link.
func askMachine[T any](ctx context.Context, l link, what string, do func() (T, error)) (answer T, err error) {
	err = l.call(ctx, what, func() (err error) {
		answer, err = do()
		return err
	})
	return answer, err
}

// addAgents gives the repository to a pool of agents.
func (w *world) addAgents() {
	w.config.Agents = map[string]config.AgentAccess{agentName: {Token: "token"}}
	w.config.Repos[0].Agent = agentName
	for i := range w.agents {
		w.hosts = append(w.hosts, &host{world: w, name: fmt.Sprint("agent-", i+1), isAgent: true})
	}
}

// serving lists the processes that an agent can connect to.
func (w *world) serving() (up []*process) {
	for _, h := range w.hosts {
		if h.process != nil && h.process.open {
			up = append(up, h.process)
		}
	}
	return up
}

func (w *world) agentHosts() []*host {
	return slices.DeleteFunc(slices.Clone(w.hosts), func(h *host) bool { return !h.isAgent })
}

// agentIsKnownOnline reports whether the records show that the agent is back online, in a world with an agent.
func (w *world) agentIsKnownOnline() bool {
	if w.agents == 0 {
		return true
	}
	agent := read(w, func(tx *record.Tx) *record.Agent { return tx.Agent(agentName) })
	return !agent.Told.IsZero() && !agent.Untold && agent.Offline.IsZero() && len(agent.Orphans) == 0
}
