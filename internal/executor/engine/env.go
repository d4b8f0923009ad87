package engine

import (
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/planwarden/planwarden/internal/support/cabundle"
	"github.com/planwarden/planwarden/internal/support/hashing"
)

// inherited lists the service's environment variables that an engine sees, in addition to the proxy variables.
var inherited = []string{
	"PATH", "TZ", "LANG", "LANGUAGE", "LC_ALL", "LC_CTYPE",
	"NO_PROXY", "no_proxy",
	"SSL_CERT_FILE", "SSL_CERT_DIR", "GIT_SSL_CAINFO", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "AWS_CA_BUNDLE",
	"TF_CLI_CONFIG_FILE",
}

// bundleVariables name the CA bundle for the various programs that an engine may start.
var bundleVariables = []string{
	"SSL_CERT_FILE", "GIT_SSL_CAINFO", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "AWS_CA_BUNDLE",
}

type environment map[string]string

func inheritedEnvironment() environment {
	env := environment{}
	for _, name := range inherited {
		if value := os.Getenv(name); value != "" {
			env[name] = value
		}
	}
	return env
}

// trust writes a CA bundle with the system's certificates, those in caFile and those in the PEM text caCerts. It then
// points the variables at that bundle.
func (env environment) trust(bundle, caFile, caCerts string) error {
	if caFile == "" && caCerts == "" {
		return nil
	}
	for _, name := range bundleVariables {
		env[name] = bundle
	}
	return cabundle.Write(bundle, caFile, caCerts)
}

func (s *Session) buildEnv() error {
	s.env = inheritedEnvironment()
	if err := s.inheritProxies(); err != nil {
		return err
	}
	if config := s.cliConfig(); config != "" {
		s.env["TF_CLI_CONFIG_FILE"] = config
	}
	if s.engines.opts.Sandbox != nil {
		// The target's shell expands $HOME. By default, a task on localhost would write in the
		// home of the service's user.
		s.env["ANSIBLE_REMOTE_TMP"] = "$HOME/.ansible/tmp"
	}
	// Python's caches would count as files that the plan added, and differ from one checkout to the next.
	s.env["PYTHONDONTWRITEBYTECODE"] = "1"
	bundle := filepath.Join(s.job.Scratch, "ca.pem")
	if err := s.env.trust(bundle, s.engines.opts.CAFile, s.job.CACerts); err != nil {
		return err
	}
	maps.Copy(s.env, s.job.Env)
	maps.Copy(s.env, s.job.Managed.env())
	return nil
}

// cliConfig returns the path of the engine's CLI configuration: one of the job's files, or else the host's.
func (s *Session) cliConfig() string {
	names := cliConfigNames
	if s.program.Name != tofu {
		names = names[1:2]
	}
	for _, name := range names {
		if _, placed := s.job.Files["~/"+name]; placed {
			return filepath.Join(s.home(), name)
		}
	}
	return hostCLIConfig(names)
}

// cliConfigHash hashes the CLI configurations. It reads the operator's files, and not a copy that the job can change.
func (s *Session) cliConfigHash() string {
	var hashes []string
	for _, path := range s.sources.files {
		hashes = append(hashes, hashOf(readRegular(path)))
	}
	if named := s.job.Env["TF_CLI_CONFIG_FILE"]; named != "" {
		hashes = append(hashes, hashOf(s.read(s.fromRoot(named))))
	}
	return hashing.Sum(hashes...)
}

// environ returns a child's whole environment. The variables that keep jobs
// apart and unattended cannot be overridden.
func (s *Session) environ(extra map[string]string) []string { return s.variables(extra).list() }

func (s *Session) variables(extra map[string]string) environment {
	env := maps.Clone(s.env)
	maps.Copy(env, extra)
	maps.Copy(env, environment{
		"HOME":                s.aliasPath(s.home()),
		"TMPDIR":              s.tmpDir(),
		"TF_DATA_DIR":         s.aliasPath(s.dataDir()),
		"TF_PLUGIN_CACHE_DIR": s.pluginDir(),
		"CHECKPOINT_DISABLE":  "1",
		"TF_IN_AUTOMATION":    "1",
		"TF_INPUT":            "0",
		"GIT_TERMINAL_PROMPT": "0",
	})
	delete(env, "TF_WORKSPACE") // Init selects the workspace.
	if s.isUnit() {
		delete(env, "TF_DATA_DIR") // The unit's dependencies would share it.
		maps.Copy(env, s.unitEnv())
	}
	return env
}

func (env environment) list() []string {
	list := make([]string, 0, len(env))
	for _, name := range slices.Sorted(maps.Keys(env)) {
		list = append(list, name+"="+env[name])
	}
	return list
}
