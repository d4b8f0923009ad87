package config

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// minUnnamedSecret is the length from which a variable counts as secret whatever its name.
const minUnnamedSecret = 8

var (
	secretName = regexp.MustCompile(`(?i)secret|token|passw|passphrase|credential|apikey` +
		`|(^|_)(key|pass|pwd|pw|pin|otp|auth)($|_)`)
	// A base64 secret may start with a slash too, so a plain path also has a lower-case first folder.
	plainPath = regexp.MustCompile(`^/([a-z0-9._-]+|Users|Library)(/[\pL\pN._@ -]*)*$`)
	pathName  = regexp.MustCompile(`(?i)_(file|path|dir|sock)$`)
	urlName   = regexp.MustCompile(`(?i)_(url|uri|endpoint|addr|address)$`)
)

// Secrets returns every configured value that must not leave the process, sorted and without repeats.
// After a reload, those of the earlier configurations are among them.
func (s *Server) Secrets() []string {
	if s.origin == nil {
		return s.ownSecrets()
	}
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(s.ownSecrets(), s.origin.retired))))
}

func (s *Server) ownSecrets() []string {
	secrets := append(s.storeSecrets(), s.accessSecrets()...)
	for _, agent := range s.Agents {
		secrets = append(secrets, agent.Token)
	}
	for _, forge := range s.Forges {
		secrets = append(secrets, forge.Token, forge.WebhookSecret)
		if forge.App != nil {
			secrets = append(secrets, forge.App.PrivateKey)
		}
	}
	repos := []Repo{{ITop: s.ITop, Chat: s.Chat, Proxmox: s.Proxmox}}
	for _, repo := range s.Repos {
		repos = append(repos, repo.Variants()...)
	}
	for _, repo := range repos {
		secrets = append(secrets, repo.StateToken, repo.StateReadToken)
		secrets = slices.Concat(secrets, repo.ITop.secrets(), repo.Proxmox.secrets())
		for _, chat := range repo.Chat {
			secrets = append(secrets, chat.secrets()...)
		}
		for _, module := range repo.ModuleTokens {
			secrets = append(secrets, module.Token)
		}
		environments := []map[string]string{repo.Env, repo.ApplyEnv}
		for _, hook := range repo.Hooks {
			environments = append(environments, hook.Env)
		}
		for _, variables := range environments {
			for name, value := range variables {
				if isSecret(name, value) {
					secrets = append(secrets, value)
					secrets = append(secrets, passwordsIn(value)...)
				}
			}
		}
	}
	slices.Sort(secrets)
	return slices.DeleteFunc(slices.Compact(secrets), func(secret string) bool { return secret == "" })
}

// isSecret lets a name win over a value's looks: a PASSWORD may start with a
// slash, while a TOKEN_FILE or an AUTH_URL only says where something is.
func isSecret(name, value string) bool {
	// A Proxmox token's ID is no secret, unless the secret was pasted after it.
	if strings.HasSuffix(strings.ToUpper(name), "API_TOKEN_ID") && !strings.Contains(value, "=") {
		return false
	}
	named := secretName.MatchString(name)
	if plainPath.MatchString(value) {
		return named && !pathName.MatchString(name) && strings.Count(value, "/") == 1
	}
	if u, err := url.Parse(value); err == nil && u.Scheme != "" && u.Host != "" {
		hasCredential := u.User != nil || u.RawQuery != ""
		isWebhook := strings.Contains(strings.ToLower(name), "hook")
		return hasCredential || isWebhook || named && !urlName.MatchString(name)
	}
	return named || utf8.RuneCountInString(value) >= minUnnamedSecret
}

// passwordsIn returns the password of an address, decoded and as it is written.
func passwordsIn(address string) []string {
	u, err := url.Parse(address)
	if err != nil || u.User == nil {
		return nil
	}
	password, _ := u.User.Password()
	_, rest, _ := strings.Cut(address, "//")
	if end := strings.IndexAny(rest, "/?#"); end >= 0 {
		rest = rest[:end]
	}
	_, written, _ := strings.Cut(rest[:max(strings.LastIndex(rest, "@"), 0)], ":")
	return []string{password, written}
}
