package config

import (
	"cmp"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/planwarden/planwarden/internal/support/hclfile"
	"github.com/planwarden/planwarden/internal/support/sets"
)

// minUnnamedSecret is the length at which a variable's value counts as secret, whatever the variable's name.
const minUnnamedSecret = 8

var (
	secretName = regexp.MustCompile(`(?i)secret|token|passw|passphrase|credential|apikey` +
		`|(^|_)(key|pass|pwd|pw|pin|otp|auth)($|_)`)
	// A base64 secret may start with a slash too, so a plain path also has a lower-case first folder.
	plainPath = regexp.MustCompile(`^/([a-z0-9._-]+|Users|Library)(/[\pL\pN._@ -]*)*$`)
	pathName  = regexp.MustCompile(`(?i)_(file|path|dir|sock)$`)
	urlName   = regexp.MustCompile(`(?i)_(url|uri|endpoint|addr|address)$`)
	// proxmoxTokenID is USER@REALM!NAME, without the =SECRET that may follow it.
	proxmoxTokenID = regexp.MustCompile(`^[\w.@-]+@[\w.-]+![\w.-]+$`)
	idName         = regexp.MustCompile(`(?i)token_?(id|name)$`)
)

// Secrets returns every configured value that must not leave the process, sorted and without repeats.
// After a reload, the secrets of the earlier configurations are included.
func (s *Server) Secrets() []string { return union(s.currentSecrets(), s.retired) }

// SharedSecrets returns the secrets that are redacted in the plans and applies of every repository. It leaves out
// values that count as secret only because of their length: one customer's "local-lvm" must not be redacted from
// another customer's plans and tickets.
func (s *Server) SharedSecrets() []string { return union(s.secrets(isSecret), s.retiredShared) }

// VariableSecrets returns the values that are redacted in this repository, in addition to the SharedSecrets.
func (r Repo) VariableSecrets() (secrets []string) {
	for _, variant := range r.Variants() {
		secrets = slices.Concat(secrets, variant.variables(mayBeSecret), variant.members())
	}
	return append(secrets, r.retired...)
}

// retireSecretsOf keeps the secrets of the configuration that s replaces, since states and running jobs may still have
// them. Each stays hidden only where it was hidden before.
func (s *Server) retireSecretsOf(old *Server) {
	s.retired = retire(old.currentSecrets(), old.retired, s.currentSecrets())
	s.retiredShared = retire(old.secrets(isSecret), old.retiredShared, s.secrets(isSecret))
	for i := range s.Repos {
		repo := &s.Repos[i]
		same := func(other Repo) bool { return other.Match == repo.Match && other.Forge == repo.Forge }
		if j := slices.IndexFunc(old.Repos, same); j >= 0 {
			repo.retired = retire(old.Repos[j].VariableSecrets(), nil, repo.VariableSecrets())
		}
	}
}

// retire returns the secrets in last and then in earlier that are not current, up to maxRetired of them.
func retire(last, earlier, current []string) []string {
	inUse := sets.Index(current)
	retired := sets.Filter(slices.Concat(last, earlier), func(secret string) bool { return !inUse[secret] })
	return retired[:min(len(retired), maxRetired)]
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

// currentSecrets returns the Secrets of this configuration alone.
func (s *Server) currentSecrets() []string {
	secrets := s.secrets(mayBeSecret)
	for _, repo := range s.Repos {
		for _, variant := range repo.Variants() {
			secrets = append(secrets, variant.members()...)
		}
	}
	return union(secrets, nil)
}

// variableTest tells whether an environment variable is to be hidden.
type variableTest func(name, value string) bool

func (s *Server) secrets(hidden variableTest) []string {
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
		secrets = append(secrets, repo.variables(hidden)...)
	}
	slices.Sort(secrets)
	return slices.DeleteFunc(slices.Compact(secrets), func(secret string) bool { return secret == "" })
}

// environments returns the variables of the engine and of each hook.
func (r Repo) environments() []map[string]string {
	environments := []map[string]string{r.Env, r.ApplyEnv}
	for _, hook := range r.Hooks {
		environments = append(environments, hook.Env)
	}
	return environments
}

// variables returns the values to hide from the environments.
func (r Repo) variables(hidden variableTest) (secrets []string) {
	for _, variables := range r.environments() {
		for _, name := range slices.Sorted(maps.Keys(variables)) {
			if value := variables[name]; hidden(name, value) {
				secrets = append(secrets, value)
				secrets = append(secrets, passwordsIn(value)...)
			}
		}
	}
	return secrets
}

// members returns the values to hide from inside the lists and objects that TF_VAR_ variables hold. They are never
// SharedSecrets, since an object with a password often has a user such as "root" too.
func (r Repo) members() (secrets []string) {
	for _, variables := range r.environments() {
		for _, name := range slices.Sorted(maps.Keys(variables)) {
			value := strings.TrimSpace(variables[name])
			if strings.HasPrefix(name, "TF_VAR_") && strings.IndexAny(value, "[{") == 0 {
				secrets = append(secrets, secretMembers(name, parseStructure(value))...)
			}
		}
	}
	return secrets
}

// parseStructure reads a list or an object in JSON or HCL. It returns nil if it cannot.
func parseStructure(value string) hcl.Expression {
	if expr := hclfile.ParseJSON("", []byte(value)); expr != nil {
		return expr
	}
	body, _ := hclfile.Parse("", []byte("value = "+value+"\n"), hclfile.Quick) // What precedes an error still counts.
	if attribute := body.Attributes["value"]; attribute != nil {
		return attribute.Expr
	}
	return nil
}

// secretMembers judges each member like a variable whose name ends with the member's keys. Length alone does not
// count, since such objects also hold the names of guests and storages, which a review must show.
func secretMembers(name string, expr hcl.Expression) (secrets []string) {
	if expr == nil {
		return nil
	}
	pairs, _ := hcl.ExprMap(expr) // It has none unless it is an object.
	for _, pair := range pairs {
		secrets = append(secrets, secretMembers(name+"_"+scalarOf(pair.Key), pair.Value)...)
	}
	elements, _ := hcl.ExprList(expr) // It has none unless it is a list.
	for _, element := range elements {
		secrets = append(secrets, secretMembers(name, element)...)
	}
	if pairs != nil || elements != nil {
		return secrets
	}
	if text := scalarOf(expr); text != "" && isSecret(name, text) {
		return append(passwordsIn(text), text)
	}
	return nil
}

// scalarOf returns the text of a key or of a literal, and "" for anything else.
func scalarOf(expr hcl.Expression) string {
	if _, native := expr.(hclsyntax.Expression); native {
		text, _ := hclfile.Literal(expr)
		return cmp.Or(text, hclfile.Key(expr))
	}
	value, _ := expr.Value(nil) // Without a context, JSON is taken literally.
	text, _ := hclfile.Scalar(value)
	return text
}

// isSecret reports whether a variable is secret. Its name counts for more than its value: a PASSWORD may start with a
// slash, while a TOKEN_FILE or an AUTH_URL only says where something is.
func isSecret(name, value string) bool {
	named := secretName.MatchString(name)
	switch u, isURL := parseAddress(value); {
	case isTokenID(name, value):
		return false
	case plainPath.MatchString(value):
		return named && !pathName.MatchString(name) && strings.Count(value, "/") == 1
	case isURL:
		hasCredential := u.User != nil || u.RawQuery != ""
		isWebhook := strings.Contains(strings.ToLower(name), "hook")
		return hasCredential || isWebhook || named && !urlName.MatchString(name)
	}
	return named
}

// mayBeSecret is like isSecret, but is also true for any long value that is not a URL, a path or a token's ID.
func mayBeSecret(name, value string) bool {
	_, isURL := parseAddress(value)
	isPlain := isURL || plainPath.MatchString(value) || isTokenID(name, value)
	return isSecret(name, value) || !isPlain && utf8.RuneCountInString(value) >= minUnnamedSecret
}

// isTokenID reports whether a variable holds the ID of a Proxmox token, and no secret after it.
func isTokenID(name, value string) bool {
	return idName.MatchString(name) && proxmoxTokenID.MatchString(value)
}

func parseAddress(value string) (*url.URL, bool) {
	u, err := url.Parse(value)
	return u, err == nil && u.Scheme != "" && u.Host != ""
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
