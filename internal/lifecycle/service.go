package lifecycle

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/store"
)

var (
	// ErrOvertaken means that the records have changed since the caller read them. The caller must read them again.
	ErrOvertaken = errors.New("the merge request changed in the meantime")
	// ErrStoreLost means that the store lacks records which this replica has seen in it.
	// Nothing is committed until package recovery has made that safe.
	ErrStoreLost = errors.New("the store has lost records")
)

// Observer counts committed events, for the metrics.
type Observer interface {
	Planned(p *record.Plan, asked time.Time)
	RunEnded(run *record.Run)
	DestructiveFailure()
}

// Service is what all transactions of one replica share. All fields are required.
type Service struct {
	Store  store.Store
	Config *config.Server
	Now    func() time.Time
	// Hide removes the secrets of Config from a text.
	Hide     func(string) string
	Observer Observer
	Log      *slog.Logger
	// Committed is called after each commit, with the queues in which the commit woke keys.
	Committed func(queues ...string)
	// Mark returns what this replica knows of the store's generation.
	Mark func() record.Mark
}

// Update commits a change that does not belong to one request. Only the lifecycle's packages call it.
func (s *Service) Update(ctx context.Context, change func(*record.Tx) error) error {
	return s.UpdateUnguarded(ctx, func(tx *record.Tx) error {
		mark := s.Mark()
		err := change(tx)
		if !tx.PeekGeneration().Continues(mark) {
			return ErrStoreLost
		}
		return err
	})
}

// UpdateUnguarded is Update on a store that may have lost records.
func (s *Service) UpdateUnguarded(ctx context.Context, change func(*record.Tx) error) error {
	woken, err := record.Update(ctx, s.Store, change)
	if err == nil {
		s.Committed(woken...)
	}
	return err
}

// Scope is the service bound to one request, or to a repository when the number in Ref is 0.
type Scope struct {
	*Service
	Ref record.Ref
	// Path and RepoID are the repository's current path and ID on the forge.
	Path   string
	RepoID int64
	// Repo is the repository's configuration. It is empty unless Served is true.
	Repo   config.Repo
	Served bool
	// AgentMet is true once the repository's agent has connected.
	AgentMet bool
}

// ForgeScope returns the scope for work on a forge as a whole. Its chats are the operator's.
func (s *Service) ForgeScope(name string) *Scope {
	_, configured := s.Config.Forges[name]
	return &Scope{Service: s, Ref: record.Ref{Forge: name}, Repo: config.Repo{Chat: s.Config.Chat}, Served: configured}
}

// OperatorScope returns the scope for a message to the operator's chats that is about no forge.
// Every effect must belong to a forge, so it uses the first one by name.
func (s *Service) OperatorScope() *Scope {
	return s.ForgeScope(slices.Min(slices.Collect(maps.Keys(s.Config.Forges))))
}

// Scope returns the scope of a request, with its repository's configuration.
func (s *Service) Scope(ctx context.Context, ref record.Ref) (*Scope, error) {
	if ref.Repo == "" {
		return s.ForgeScope(ref.Forge), nil
	}
	return record.View(ctx, s.Store, func(tx *record.Tx) *Scope {
		known := tx.Repository(ref)
		scope := &Scope{Service: s, Ref: ref, Path: known.Path, RepoID: known.ID}
		if _, configured := s.Config.Forges[ref.Forge]; configured && known.Path != "" {
			scope.Repo, scope.Served = s.Config.Repo(ref.Forge, known.Path)
		}
		if scope.Repo.Agent != "" {
			agent := tx.Agent(scope.Repo.Agent)
			scope.Repo = scope.Repo.WithProfile(config.ProfileOf(agent.Repos, ref.Forge, known.Path))
			scope.AgentMet = !agent.Told.IsZero()
		}
		return scope
	})
}

// Obstacle returns the problem in the configuration that prevents plans of the scope's repository, or nil.
func (s *Scope) Obstacle() *record.Obstacle {
	switch {
	case s.Repo.Broken != "":
		return &record.Obstacle{Kind: record.BrokenSettings}
	case s.Repo.Agent == "" || s.Repo.Profile != nil:
		return nil
	case s.AgentMet:
		return &record.Obstacle{Kind: record.AgentLacksRepo, Agent: s.Repo.Agent}
	}
	return &record.Obstacle{Kind: record.UnmetAgent, Agent: s.Repo.Agent}
}

// Commit runs change, perhaps several times, and stores what it changed. Only the lifecycle's packages call it.
func (s *Scope) Commit(ctx context.Context, change func(*Tx) error) error {
	return s.Update(ctx, func(records *record.Tx) error { return change(s.Within(records)) })
}

// Read returns what read finds in the records.
func Read[T any](ctx context.Context, s *Scope, read func(*Tx) T) (T, error) {
	return record.View(ctx, s.Store, func(records *record.Tx) T { return read(s.Within(records)) })
}

// Decide is Commit for a change that also returns a value.
func Decide[T any](ctx context.Context, s *Scope, change func(*Tx) (T, error)) (answer T, err error) {
	err = s.Commit(ctx, func(tx *Tx) (err error) {
		answer, err = change(tx)
		return err
	})
	return answer, err
}
