package doctor

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/executor/agent"
	"github.com/planwarden/planwarden/internal/executor/agent/protocol"
	"github.com/planwarden/planwarden/internal/executor/engine"
	"github.com/planwarden/planwarden/internal/executor/local"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
)

// Agent describes the agent to check. Options.Config is then the result of its config.Agent.Executor.
type Agent struct {
	Version string
	// Key returns the keyed hash function of the agent's secret_key. It does not create a key file.
	Key func() (hash func(string) string, err error)
}

// agentChecks returns the checks for an agent's machine. The forge, the store, iTop and chat are checked on the
// server.
func (d doctor) agentChecks() []check {
	own := []check{
		d.checkAgentFile, d.timed(checkGit), d.timed(d.checkEngines), d.checkDataDir, d.checkSandbox,
		d.checkProxy, d.checkServer,
	}
	return slices.Concat(own, d.downloadChecks(), d.repoSettingChecks(), d.proxmoxChecks(), d.clusterChecks())
}

func (d doctor) checkAgentFile(context.Context) []Result {
	return []Result{Subject("file").OK("%s is valid", d.Config.File)}
}

// checkProxy only reports which proxy is used. checkServer tests the connection.
func (d doctor) checkProxy(ctx context.Context) []Result {
	const subject Subject = "proxy"
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, d.Config.AgentFile().Server, nil)
	if err != nil {
		return nil
	}
	switch proxy, err := http.ProxyFromEnvironment(request); {
	case err != nil:
		// The error would repeat the proxy's password.
		return []Result{subject.Fail("its address cannot be read", "Set HTTPS_PROXY to http://HOST:PORT.")}
	case proxy == nil:
		return []Result{subject.OK("no proxy is used for the server")}
	default:
		return []Result{subject.OK("%s is used for the server", proxy.Host)}
	}
}

func (d doctor) checkServer(ctx context.Context) []Result {
	const subject Subject = "server"
	file := d.Config.AgentFile()
	hash, keyErr := d.Agent.Key()
	host, hostErr := local.StoredID(d.Config.DataDir)
	if err := cmp.Or(keyErr, hostErr); err != nil {
		return []Result{subject.Fail("was not contacted", "Run this as the agent's user.").Because(err)}
	}
	setup := agent.Setup{File: file, Transport: d.Client.Transport, Hash: hash, Version: d.Agent.Version}
	asking, cancel := context.WithTimeout(ctx, d.Timeout)
	defer cancel()
	welcome, err := agent.Check(asking, setup, cmp.Or(host, rand.Text()))
	if _, refused := errors.AsType[*agent.Refusal](err); refused {
		// The server's reason includes the remedy.
		return []Result{subject.Fail(file.Server+" refuses the agent", "").Because(err)}
	}
	if err != nil {
		remedy := Remedy(err, "Check `server`, and any proxy (HTTPS_PROXY, NO_PROXY) with its login.")
		return []Result{subject.Fail(file.Server+" cannot be reached", remedy).Because(err)}
	}
	taken := subject.OK("%s accepts the token for the agent %s; it has version %s, and both use protocol %d",
		file.Server, welcome.Agent, welcome.Version, protocol.Number)
	tried := together(ctx, d.serversChecks(welcome))
	return slices.Concat([]Result{taken}, checkMatches(welcome, d.Config.Repos), tried)
}

// serversChecks tries the policy checks that the server's configuration defines and that run on this machine.
func (d doctor) serversChecks(welcome protocol.Welcome) (checks []check) {
	own := d.repos()
	for _, match := range sortedKeys(welcome.Checks) {
		i := slices.IndexFunc(own, func(entry config.Repo) bool { return overlap(match, entry.Match) })
		if i < 0 {
			continue
		}
		for _, tried := range welcome.Checks[match] {
			subject := of("check "+tried.Name, config.Repo{Match: match})
			job := engine.CheckJob{Check: tried, CACerts: own[i].CACerts}
			checks = append(checks, d.timed(func(ctx context.Context) []Result {
				return []Result{d.tryCheck(ctx, subject, job)}
			}))
		}
	}
	return checks
}

// checkMatches compares the server's `match` globs with the agent's. It can only warn, because it has no list of
// repositories.
func checkMatches(welcome protocol.Welcome, own []config.Repo) (results []Result) {
	const subject Subject = "repos"
	if len(welcome.Matches) == 0 {
		remedy := "Set `agent: " + welcome.Agent + "` in an entry under repos in the server's configuration file."
		return []Result{subject.Warn("the server gives the agent no repository", remedy)}
	}
	for _, given := range welcome.Matches {
		if !slices.ContainsFunc(own, func(entry config.Repo) bool { return overlap(given, entry.Match) }) {
			text := "the server gives the agent " + given + ", which no entry in the agent's file seems to match"
			results = append(results, subject.Warn(text, "Add it under repos in the agent's file."))
		}
	}
	if len(results) == 0 {
		return []Result{subject.OK("the server gives the agent %s", strings.Join(welcome.Matches, ", "))}
	}
	return results
}

// overlap reports whether one of two globs matches the other's text.
func overlap(a, b string) bool { return record.Matches(a, b) || record.Matches(b, a) }
