package engine

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/executor/sandbox"
)

// maxSocketDir leaves room for the sockets of providers and of Ansible in the 108 bytes of a Unix address.
const maxSocketDir = 64

// confinement is how a process is kept apart from the service and from other jobs.
type confinement struct {
	// Rules is nil when there is no sandbox.
	Rules []sandbox.Rule
	// Sockets, if set, is where the process gets a folder with a short path. It is set when the path of the temporary
	// folder is too long for a socket.
	Sockets string
	// Proxies are the proxy variables that need a relay, with their credentials.
	Proxies environment
}

// confine returns the confinement for a process of the job, given its variables and any further rules. The process may
// read all of the job's folders. It may write the folders in writable, or all of them if writable is nil.
//
// The process may write in subfolders of the scratch folder, but not in the scratch folder itself. So it cannot replace
// a subfolder, or a file that the service reads there, with a link.
func (s *Session) confine(env []string, program string, writable []string, more ...sandbox.Rule) (confinement, error) {
	c := confinement{Proxies: s.proxiesFor(env)}
	if len(s.tmpDir()) > maxSocketDir {
		c.Sockets = os.TempDir()
		if len(c.Sockets) > maxSocketDir-len("/planwarden-4294967295/t") {
			c.Sockets = "/tmp"
		}
	}
	host := s.engines.opts.Sandbox
	if host == nil {
		return c, nil
	}
	own := []string{s.job.Tree, s.home(), s.tmpDir(), s.pluginDir(), s.scratchData(), s.note("")}
	if writable == nil {
		writable = own
	}
	read := slices.Clone(own)
	packages, err := s.providerCache().usable()
	if err != nil {
		return c, err
	}
	for _, dir := range read {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return c, err
		}
	}
	// Only the files are allowed, because the scratch folder also holds the home of a hook.
	entries, err := os.ReadDir(s.job.Scratch)
	if err != nil {
		return c, err
	}
	for _, entry := range entries {
		if entry.Type().IsRegular() {
			read = append(read, filepath.Join(s.job.Scratch, entry.Name()))
		}
	}
	c.Rules = slices.Concat(
		host.Base(), host.OnPath(valueOf(env, "PATH")), host.Programs(program, s.program.Path, s.wrapper.Path),
		s.sourceRules, namedRules(host, env), sandbox.Allow(sandbox.Read, packages...),
		sandbox.Allow(sandbox.Read, read...), sandbox.Allow(sandbox.Write, writable...),
		sandbox.Allow(sandbox.Read, s.job.Shared...), more,
	)
	c.Rules = s.job.Alias.Extend(c.Rules)
	return c, nil
}

// findSources reads the provider sources. It must run before any of the job's code.
func (s *Session) findSources() (err error) {
	s.sources = readSources(s.job.Env, s.job.Files)
	if host := s.engines.opts.Sandbox; host != nil {
		s.sourceRules, err = sourceRules(host, s.sources)
	}
	return err
}

func sourceRules(host *sandbox.Host, sources providerSources) ([]sandbox.Rule, error) {
	paths := sources.paths()
	err := host.Check("is an engine's CLI configuration, or a source of providers in one", paths...)
	return sandbox.Allow(sandbox.Read, paths...), err
}

// namedRules allows the CA certificates and the SSH agent that the operator's variables name.
func namedRules(host *sandbox.Host, env []string) (rules []sandbox.Rule) {
	for _, name := range append([]string{"SSL_CERT_DIR", "SSH_AUTH_SOCK"}, bundleVariables...) {
		for _, path := range filepath.SplitList(valueOf(env, name)) {
			rule := sandbox.Rule{Path: path, Access: sandbox.Connect}
			if filepath.IsAbs(path) && !slices.Contains(rules, rule) {
				rules = append(rules, rule)
			}
		}
	}
	return host.WithoutSecrets(rules...)
}

// hookRules returns the rules that a hook gets in addition to those of a plan.
func (s *Session) hookRules() []sandbox.Rule {
	if host := s.engines.opts.Sandbox; host != nil {
		return append(host.Semaphores(), sandbox.Rule{Path: s.hookHome(), Access: sandbox.Write})
	}
	return nil
}

// applyRules returns the rules that a step of an apply gets in addition to those of a plan. In the apply's folder, a
// step may write only its log and its lock. So it cannot change its limits or the runner's records.
func (s *Session) applyRules(dir string, st step) []sandbox.Rule {
	host := s.engines.opts.Sandbox
	if host == nil {
		return nil
	}
	lock := sandbox.Allow(sandbox.Write, filepath.Join(dir, engineLock))
	rules := slices.Concat(host.Terminals(), host.Programs(s.engines.opts.Runner[0]), lock)
	if st.Hook != "" {
		return slices.Concat(rules, s.hookRules(), sandbox.Allow(sandbox.Write, HookLogPath(dir, st.Hook)))
	}
	if st.Wrapped {
		wrapped := sandbox.Allow(sandbox.Write, filepath.Join(dir, wrappedLock), filepath.Join(dir, wrappedExit))
		rules = append(rules, wrapped...)
	}
	return slices.Concat(rules, host.Semaphores(), sandbox.Allow(sandbox.Write, LogPath(dir)))
}

func valueOf(env []string, name string) string {
	for _, variable := range env {
		if value, found := strings.CutPrefix(variable, name+"="); found {
			return value
		}
	}
	return ""
}
