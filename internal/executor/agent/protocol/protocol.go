// Package protocol is what a server and an agent say to each other, as JSON over HTTP.
//
// The agent opens a session, and then asks for calls with long polls. Each call is a method of package
// executor. The agent posts its result, and meanwhile the callbacks that the method has.
// Every request is safe to repeat. A session lives in one replica, and ends after a lease of silence.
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

// Number changes whenever an agent and a server could misread each other, or disagree on a commit's roots.
// A test notices a change to the types, but not one to their meaning.
const Number = 1

// Prefix starts the path of every request.
const Prefix = "/agent/v1"

// Hello opens a session.
type Hello struct {
	Protocol int    `json:"protocol"`
	Version  string `json:"version"`
	// Host names the agent's data folder. KeyID differs for another secret_key, and gives none away.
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
	// LeaseMillis is the silence after which the server ends the session.
	LeaseMillis int64 `json:"lease_ms"`
	// Matches are those of the server's entries that name the agent.
	Matches []string `json:"matches"`
	// Checks are those of these entries, by Match, for doctor to try.
	Checks map[string][]config.Check `json:"checks,omitempty"`
}

// Lease is LeaseMillis as a duration.
func (w Welcome) Lease() time.Duration { return time.Duration(w.LeaseMillis) * time.Millisecond }

// Problem is the body of every answer that is no success.
type Problem struct {
	Error string `json:"error"`
}

// Call is one piece of work, or the end of an earlier one.
type Call struct {
	// ID counts up within a session.
	ID int64 `json:"id"`
	// Cancels, unless 0, is the ID of a call whose result is no longer wanted. Nothing else is then set.
	Cancels int64 `json:"cancels,omitempty"`

	Method string `json:"method,omitempty"`
	Target Target `json:"target,omitzero"`
	// Handle is equal for the calls on one executor.Run, which are carried out in order. Run is that run's ID.
	Handle int64           `json:"handle,omitempty"`
	Run    int64           `json:"run,omitempty"`
	Args   json.RawMessage `json:"args,omitempty"`
}

// Target is a request or a repository, with what the server's entry says for an agent to use.
type Target struct {
	Ref       record.Ref `json:"ref"`
	Path      string     `json:"path"`
	ForgeKind string     `json:"forge_kind"`
	ForgeURL  string     `json:"forge_url"`
	HeadRef   string     `json:"head_ref"`
	// SubmoduleHosts and ModuleTokens say which submodules the server relays.
	SubmoduleHosts []string `json:"submodule_hosts,omitempty"`
	// Where the agent's own entry has one of these keys, that wins.
	AllowProviders []string             `json:"allow_providers"`
	ModuleTokens   []config.ModuleToken `json:"module_tokens,omitempty"`
	StateToken     string               `json:"state_token,omitempty"`
	StateReadToken string               `json:"state_read_token,omitempty"`

	// Rules and Checks are the operator's. An agent's file has neither.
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
	// Repo has no number.
	Repo record.Ref `json:"repo"`
	// Submodule, unless empty, is the address of one of that repository's.
	Submodule string `json:"submodule,omitempty"`
	// Anonymous asks for the submodule without its token. A forge can refuse one for a repository that is public.
	Anonymous bool `json:"anonymous,omitempty"`
}

// Path is where the server has the source. git and Git LFS add their own parts.
func (s Source) Path() string {
	data, _ := json.Marshal(s) // Plain data cannot fail.
	return Prefix + "/code/" + base64.RawURLEncoding.EncodeToString(data) + ".git"
}

// ParseSource reads the last part of a Path.
func ParseSource(part string) (s Source, err error) {
	data, err := base64.RawURLEncoding.DecodeString(strings.TrimSuffix(part, ".git"))
	return s, errors.Join(err, json.Unmarshal(data, &s))
}
