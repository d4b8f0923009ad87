// Package protocol defines the messages between a server and an agent, which are JSON over HTTP.
//
// The agent opens a session, and then fetches calls with long polls. Each call is a method of package executor. The
// agent posts the method's callbacks while it runs, and then its result. Every HTTP request is safe to repeat. A
// session lives in one instance, and ends when the agent does not poll for a whole lease.
package protocol

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/executor"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/rules"
)

// Number is the protocol's version. It changes whenever an agent and a server could misread each other, or disagree
// on a commit's root modules. A test notices a change to the types, but not a change to their meaning.
const Number = 1

// Prefix starts the path of every HTTP request.
const Prefix = "/agent/v1"

// Hello opens a session.
type Hello struct {
	Protocol int    `json:"protocol"`
	Version  string `json:"version"`
	// Host identifies the agent's data directory. KeyID identifies its secret_key without revealing it.
	Host   string          `json:"host"`
	KeyID  string          `json:"key_id"`
	Status executor.Status `json:"status"`
}

// Welcome answers a Hello.
type Welcome struct {
	// Session is empty when the agent only asked whether it may connect.
	Session string `json:"session,omitempty"`
	Agent   string `json:"agent"`
	Version string `json:"version"`
	// LeaseMillis is how long the server waits for a poll before it ends the session.
	LeaseMillis int64 `json:"lease_ms"`
	// Matches holds the `match` of each of the server's repository entries that names the agent.
	Matches []string `json:"matches"`
	// Checks holds the checks of those entries, by match, so that doctor can try them.
	Checks map[string][]config.Check `json:"checks,omitempty"`
}

// Lease is LeaseMillis as a duration.
func (w Welcome) Lease() time.Duration { return time.Duration(w.LeaseMillis) * time.Millisecond }

// Problem is the body of every error response.
type Problem struct {
	Error string `json:"error"`
}

// Call is one piece of work, or the cancellation of an earlier call.
type Call struct {
	// ID counts up within a session.
	ID int64 `json:"id"`
	// Cancels, unless 0, is the ID of a call whose result is no longer wanted. Nothing else is then set.
	Cancels int64 `json:"cancels,omitempty"`

	Method string `json:"method,omitempty"`
	Target Target `json:"target,omitzero"`
	// Handle is the same for all calls on one executor.Run, which are executed in order. Run is that run's ID.
	Handle int64           `json:"handle,omitempty"`
	Run    int64           `json:"run,omitempty"`
	Args   json.RawMessage `json:"args,omitempty"`
}

// Target is a merge request or a repository, with the server's settings that the agent needs for it.
type Target struct {
	Ref       record.Ref `json:"ref"`
	Path      string     `json:"path"`
	ForgeKind string     `json:"forge_kind"`
	ForgeURL  string     `json:"forge_url"`
	HeadRef   string     `json:"head_ref"`
	// SubmoduleHosts and ModuleTokens say which submodules the server relays.
	SubmoduleHosts []string `json:"submodule_hosts,omitempty"`
	// If the agent's own entry sets one of these keys, the agent's value is used.
	AllowProviders []string             `json:"allow_providers"`
	ModuleTokens   []config.ModuleToken `json:"module_tokens,omitempty"`
	StateToken     string               `json:"state_token,omitempty"`
	StateReadToken string               `json:"state_read_token,omitempty"`

	// Rules and Checks come only from the server. An agent's configuration file has neither.
	Rules  rules.Policy   `json:"rules,omitzero"`
	Checks []config.Check `json:"checks,omitempty"`
}

// Result ends a call, or a callback.
type Result struct {
	Value json.RawMessage `json:"value,omitempty"`
	Error *Error          `json:"error,omitempty"`
}

// Source is a git repository that the server relays.
type Source struct {
	// Repo names a repository, so its Number is 0.
	Repo record.Ref `json:"repo"`
	// Submodule, unless empty, is the address of one of that repository's submodules.
	Submodule string `json:"submodule,omitempty"`
	// Anonymous asks the server to fetch the submodule without a token. A forge can refuse a token even for a public
	// repository.
	Anonymous bool `json:"anonymous,omitempty"`
}

// Path returns the URL path at which the server relays the source. git and Git LFS append their own parts.
func (s Source) Path() string {
	data, _ := json.Marshal(s) // Plain data cannot fail.
	return Prefix + "/code/" + base64.RawURLEncoding.EncodeToString(data) + ".git"
}

// ParseSource reads the last part of a Path.
func ParseSource(part string) (s Source, err error) {
	data, err := base64.RawURLEncoding.DecodeString(strings.TrimSuffix(part, ".git"))
	return s, errors.Join(err, json.Unmarshal(data, &s))
}
