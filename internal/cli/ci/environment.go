package ci

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/config"
)

var (
	// forgeVariables may contain a login for the forge, or let a process influence the job's later steps.
	forgeVariables = []string{
		"PLANWARDEN_TOKEN", submoduleTokenVariable, "PLANWARDEN_SOURCE",
		"GITHUB_TOKEN", "GITEA_TOKEN", "ACTIONS_RUNTIME_TOKEN",
		"GITHUB_ENV", "GITHUB_PATH", "GITHUB_OUTPUT", "GITHUB_STATE", "GITHUB_STEP_SUMMARY",
	}
	// mayBeSecret matches the names of variables that may hold a secret. Most CI variables hold none.
	mayBeSecret = regexp.MustCompile(`(?i)secret|token|passw|passphrase|credential|apikey` +
		`|(^|_)(key|pass|pw|pin|otp|jwt)($|_)|_(url|uri|dsn|proxy|conn_str)$`)
)

// Withheld lists the variables that no engine may get: forgeVariables, and any variable that contains token.
func (env Environment) Withheld(token string) (names []string) {
	for _, name := range slices.Sorted(maps.Keys(env)) {
		if slices.Contains(forgeVariables, name) || token != "" && strings.Contains(env[name], token) {
			names = append(names, name)
		}
	}
	return names
}

func (env Environment) forEngine(token string) map[string]string {
	given := maps.Clone(env)
	for _, name := range env.Withheld(token) {
		delete(given, name)
	}
	return given
}

// secrets lists the values that must not reach a comment, a file or the log.
func (env Environment) secrets() []string {
	suspects := maps.Clone(env)
	maps.DeleteFunc(suspects, func(name, _ string) bool { return !mayBeSecret.MatchString(name) })
	return (&config.Server{Repos: []config.Repo{{Env: suspects}}}).Secrets()
}
