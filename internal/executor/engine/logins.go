package engine

import (
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"github.com/planwarden/planwarden/internal/config"
)

// ManagedState is a state that GitLab keeps. It is set through the environment,
// since the engine saves any other setting of a backend to disk.
type ManagedState struct {
	// Address ends in /terraform/state/NAME.
	Address string
	// PlanToken reads the state. ApplyToken locks and writes it.
	PlanToken, ApplyToken string
}

// BackendOverride gives an http backend to a root that declares none.
const BackendOverride = "planwarden_override.tf"

func (m *ManagedState) env() environment {
	if m == nil {
		return nil
	}
	return environment{
		"TF_HTTP_ADDRESS":        m.Address,
		"TF_HTTP_LOCK_ADDRESS":   m.Address + "/lock",
		"TF_HTTP_UNLOCK_ADDRESS": m.Address + "/lock",
		"TF_HTTP_LOCK_METHOD":    "POST",
		"TF_HTTP_UNLOCK_METHOD":  "DELETE",
		"TF_HTTP_RETRY_WAIT_MIN": "5",
		"TF_HTTP_USERNAME":       "planwarden", // The token alone tells GitLab who calls.
		"TF_HTTP_PASSWORD":       m.PlanToken,
	}
}

func (m *ManagedState) applyEnv() environment {
	env := m.env()
	if m != nil {
		env["TF_HTTP_PASSWORD"] = m.ApplyToken
	}
	return env
}

func (s *Session) pointAtManagedState(code *initInputs) error {
	// A unit may yet generate a backend.
	if s.job.Managed == nil || code.backend || s.isUnit() {
		return nil
	}
	return s.replace(s.fromRoot(BackendOverride), []byte("terraform {\n  backend \"http\" {}\n}\n"), 0o644)
}

// check notices a backend whose own settings win over the environment.
func (m *ManagedState) check(b *backend) error {
	switch {
	case m == nil:
		return nil
	case b.Type != "http":
		return fmt.Errorf("the root has `state: gitlab` and a %q backend: give it an empty http backend, or remove `state`", b.Type)
	case b.get("address")+b.get("lock_address")+b.get("unlock_address") != "":
		return errors.New("the root has `state: gitlab`, and its http backend has addresses of its own: remove them, or remove `state`")
	}
	return nil
}

// moduleEnv makes git log in to the URLs of the tokens, and nowhere else. It
// reaches their SSH addresses through them too. It adds to any settings in base.
func moduleEnv(tokens []config.ModuleToken, base environment) environment {
	env := environment{}
	count, _ := strconv.Atoi(base["GIT_CONFIG_COUNT"])
	set := func(key, value string) {
		env[fmt.Sprint("GIT_CONFIG_KEY_", count)], env[fmt.Sprint("GIT_CONFIG_VALUE_", count)] = key, value
		count++
		env["GIT_CONFIG_COUNT"] = strconv.Itoa(count)
	}
	for i, token := range tokens {
		user, password := fmt.Sprint("PLANWARDEN_MODULE_USER_", i), fmt.Sprint("PLANWARDEN_MODULE_TOKEN_", i)
		env[user], env[password] = token.User, token.Token
		// The empty value drops the system's helpers, which might store the token.
		set("credential."+token.URL+".helper", "")
		set("credential."+token.URL+".helper", fmt.Sprintf(`!f() { test "$1" != get || printf 'username=%%s\npassword=%%s\n' "$%s" "$%s"; }; f`, user, password))
		if site, err := url.Parse(token.URL); err == nil {
			path := strings.TrimPrefix(site.Path+"/", "/")
			set("url."+token.URL+"/.insteadOf", "git@"+site.Hostname()+":"+path)
			set("url."+token.URL+"/.insteadOf", "ssh://git@"+site.Hostname()+"/"+path)
		}
	}
	return env
}
