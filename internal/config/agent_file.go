package config

import (
	"cmp"
	"fmt"
	"net"
	"net/url"
	"path/filepath"
	"slices"
)

// maxAgentPlans is the highest parallel_plans that a server accepts from an agent.
const maxAgentPlans = 64

// Agent is the configuration of `planwarden agent`. Its keys have the same meaning as those of Server.
type Agent struct {
	// Server is the server's public_url. Token is this agent's token under `agents` in the server's configuration.
	Server string `yaml:"server"`
	Token  string `yaml:"token"`

	DataDir         string          `yaml:"data_dir"`
	SecretKey       string          `yaml:"secret_key"`
	OldSecretKeys   []string        `yaml:"old_secret_keys"`
	CAFile          string          `yaml:"ca_file"`
	ParallelPlans   int             `yaml:"parallel_plans"`
	WarmCheckouts   int             `yaml:"warm_checkouts"`
	Engines         []Engine        `yaml:"engines"`
	EngineDownloads EngineDownloads `yaml:"engine_downloads"`
	Repos           []AgentRepo     `yaml:"repos"`
	Proxmox         *Proxmox        `yaml:"proxmox"`
	AllowProviders  []string        `yaml:"allow_providers"`
	Sandbox         Sandbox         `yaml:"sandbox"`
	Limits          Limits          `yaml:"limits"`
	Log             Log             `yaml:"log"`

	executor *Server
}

// AgentRepo is an agent's settings for the repositories whose path matches a glob.
type AgentRepo struct {
	Match          string            `yaml:"match"`
	Forge          string            `yaml:"forge"`
	Env            map[string]string `yaml:"env"`
	ApplyEnv       map[string]string `yaml:"apply_env"`
	Files          map[string]string `yaml:"files"`
	Hooks          []Hook            `yaml:"hooks"`
	Proxmox        *Proxmox          `yaml:"proxmox"`
	StateToken     string            `yaml:"state_token"`
	StateReadToken string            `yaml:"state_read_token"`
	ModuleTokens   []ModuleToken     `yaml:"module_tokens"`
	AllowProviders []string          `yaml:"allow_providers"`
	CAFile         string            `yaml:"ca_file"`
	Roots          []AgentRoots      `yaml:"roots"`
}

// AgentRoots is the part of RootSettings that an agent has.
type AgentRoots struct {
	Path     string            `yaml:"path"`
	Name     string            `yaml:"name"`
	Env      map[string]string `yaml:"env"`
	ApplyEnv map[string]string `yaml:"apply_env"`
	Hooks    []string          `yaml:"hooks"`
	Proxmox  *Proxmox          `yaml:"proxmox"`
}

func (a *Agent) setDefaults() {
	var s Server
	s.setDefaults()
	a.ParallelPlans = s.ParallelPlans
	a.WarmCheckouts = s.WarmCheckouts
	a.Limits = s.Limits
}

// Executor returns the agent's validated settings as a Server, which is the type that the executor takes.
func (a *Agent) Executor() *Server { return a.executor }

// LoadAgent reads an agent's configuration. Its error joins an *Error for each mistake.
func LoadAgent(path string) (*Agent, error) {
	s, err := loadAgent(newReading(path))
	if err != nil {
		return nil, err
	}
	return s.AgentFile(), nil
}

// LoadEither reads the configuration file of a server or an agent. For an agent it returns Agent.Executor. Only an
// agent's file has the key `server`.
func LoadEither(path string) (*Server, error) {
	_, l, err := decodeServer(newReading(path))
	if err == nil && l.foundUnknown("server") {
		return loadAgent(newReading(path))
	}
	return Load(path)
}

// foundUnknown reports whether decoding found an error at a top-level key, as it does for a key that is unknown.
func (l loader) foundUnknown(key string) bool {
	return slices.ContainsFunc(l.found, func(unknown *Error) bool { return unknown.Key == key })
}

// refuseAgentsFile returns an error if the file that was decoded into s is an agent's configuration file.
func (l loader) refuseAgentsFile(s *Server) error {
	if len(s.Forges) > 0 || !l.foundUnknown("server") {
		return nil
	}
	return fmt.Errorf("%s is an agent's file, since it has the key `server`: name the server's file with --config. "+
		"For an agent, run `planwarden agent` or `planwarden doctor --agent`", l.path)
}

// loadAgent reads an agent's configuration file, and returns its Agent.Executor.
func loadAgent(r *reading) (*Server, error) {
	text := r.text(r.path)
	if text.err != nil {
		return nil, fmt.Errorf("read the agent's configuration, which --config names: %w", text.err)
	}
	file, err := filepath.Abs(r.path)
	if err != nil {
		return nil, fmt.Errorf("find the configuration's folder: %w", err)
	}
	a := &Agent{}
	l := loader{problems: newProblems(r.path), folder: folder(filepath.Dir(file)), reading: r}
	decode([]byte(text.data), a, l.problems, l.expand)
	if a.Server == "" && l.foundUnknown("forges") {
		return nil, fmt.Errorf("%s is a server's file, since it has the key `forges`: "+
			"name the agent's file with --config", r.path)
	}
	l.agent(a, file)
	if err := l.err(); err != nil {
		return nil, err
	}
	a.executor.origin = &origin{reading: r, agent: a}
	return a.executor, nil
}

func (l loader) agent(a *Agent, file string) {
	a.Server = l.site("server", a.Server)
	if u, err := url.Parse(a.Server); err == nil && u.Scheme == "http" && !isLoopback(u.Hostname()) {
		l.add("server", "must start with https://, because the token and the code are sent to this address. "+
			"Plain HTTP is allowed only for loopback")
	}
	a.Token = l.agentToken("token", a.Token)
	if a.ParallelPlans > maxAgentPlans {
		l.add("parallel_plans", "must be %d or less: for more, run several agents with one token", maxAgentPlans)
	}

	s := &Server{}
	s.setDefaults()
	s.File = file
	s.Agents = map[string]AgentAccess{"": {Token: a.Token}} // So that Secrets includes the token.
	s.DataDir = l.resolve(cmp.Or(a.DataDir, defaultDataDir))
	s.SecretKey = a.SecretKey
	s.OldSecretKeys = a.OldSecretKeys
	s.ParallelPlans = a.ParallelPlans
	s.WarmCheckouts = a.WarmCheckouts
	s.CAFile = a.CAFile
	s.Engines = a.Engines
	s.EngineDownloads = a.EngineDownloads
	s.Proxmox = a.Proxmox
	s.AllowProviders = a.AllowProviders
	s.Sandbox = a.Sandbox
	s.Limits = a.Limits
	s.Log = a.Log
	for _, repo := range a.Repos {
		s.Repos = append(s.Repos, repo.asRepo())
	}
	l.executor(s)
	for i := range s.Repos {
		l.repo(item("repos", i), &s.Repos[i], nil)
		l.passOnCACerts(item("repos", i), &s.Repos[i])
	}
	l.sandbox(s)
	a.executor = s
}

func (r AgentRepo) asRepo() Repo {
	repo := Repo{
		Match: r.Match, Forge: r.Forge, Env: r.Env, ApplyEnv: r.ApplyEnv, Files: r.Files, Hooks: r.Hooks,
		Proxmox: r.Proxmox, StateToken: r.StateToken, StateReadToken: r.StateReadToken,
		ModuleTokens: r.ModuleTokens, AllowProviders: r.AllowProviders, CAFile: r.CAFile,
	}
	for _, root := range r.Roots {
		repo.Roots = append(repo.Roots, RootSettings{
			Path: root.Path, Name: root.Name, Env: root.Env, ApplyEnv: root.ApplyEnv, Hooks: root.Hooks,
			Proxmox: root.Proxmox,
		})
	}
	return repo
}

func isLoopback(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }
