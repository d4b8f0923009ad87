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
	// Sockets, unless empty, is where it gets a folder with a short path,
	// since that of its temporary folder is too long for a socket's.
	Sockets string
	// Proxies are those of its variables that need a relay, with their logins.
	Proxies environment
}

// confine returns the confinement of a process of the job, given its variables and any further rules.
// It may read all of the job's folders, and write those in writable, or all of them if that is nil.
//
// It may write in the scratch folder's subfolders, but not beside them. So it
// cannot put a link in the place of one, or of a file that the service reads there.
func (s *Session) confine(env []string, program string, writable []string, more ...sandbox.Rule) (confinement, error) {
	c := confinement{Proxies: s.proxiesFor(env)}
	if len(s.tmpDir()) > maxSocketDir {
		if c.Sockets = os.TempDir(); len(c.Sockets) > maxSocketDir-len("/planwarden-4294967295/t") {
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
	// Not the whole folder, where a hook has its home.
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

// findSources runs before any of the job's code.
func (s *Session) findSources() (err error) {
	s.sources = readSources(s.job.Env, s.job.Files)
	if host := s.engines.opts.Sandbox; host != nil {
		s.sourceRules, err = sourceRules(host, s.sources)
	}
	return err
}

func sourceRules(host *sandbox.Host, sources providerSources) ([]sandbox.Rule, error) {
	paths := sources.paths()
	err := host.Check("is the engines' CLI configuration, or a source of providers in it", paths...)
	return sandbox.Allow(sandbox.Read, paths...), err
}

// namedRules allows the authorities and the SSH agent that the operator's variables name.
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

// hookRules are what a hook gets beyond a plan's.
func (s *Session) hookRules() []sandbox.Rule {
	if host := s.engines.opts.Sandbox; host != nil {
		return append(host.Semaphores(), sandbox.Rule{Path: s.hookHome(), Access: sandbox.Write})
	}
	return nil
}

// applyRules are what a step of an apply gets beyond a plan's. Of the apply's folder
// that is its log and its lock, so it can alter neither its bounds nor the runner's record.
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
