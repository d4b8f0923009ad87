package proxmox

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Provider is a Terraform provider for Proxmox, by its source in lower case.
type Provider string

// The providers.
const (
	BPG     Provider = "bpg/proxmox"
	Telmate Provider = "telmate/proxmox"
)

var tokenForm = regexp.MustCompile(`^[^\s=]+@[^\s!=]+![^\s=]+=\S+$`)

// Login is how a provider reaches Proxmox.
type Login struct {
	Provider Provider
	// URL is empty when the provider's block names the endpoint.
	URL string
	// Token has the form USER@REALM!NAME=SECRET. It is empty when User logs in with a password.
	Token    string
	User     string
	Insecure bool
	// Variable is the TF_VAR_… that holds Token, or "" for the provider's own environment variables.
	Variable string
}

// Name returns the token's id, or the user. It holds no secret, even when the token is malformed.
func (l Login) Name() string {
	if tokenForm.MatchString(l.Token) {
		id, _, _ := strings.Cut(l.Token, "=")
		return id
	}
	return cmp.Or(l.User, "the token")
}

// Logins returns the logins that the providers would find in an environment.
func Logins(env map[string]string) (logins []Login) {
	isTrue := func(text string) bool {
		value, _ := strconv.ParseBool(text)
		return value
	}
	bpg := func(name string) string { return bpgSetting(env, name) }
	if token, user := bpg("API_TOKEN"), bpg("USERNAME"); token != "" || user != "" {
		logins = append(logins, Login{
			Provider: BPG, URL: bpg("ENDPOINT"), Token: token, User: user, Insecure: isTrue(bpg("INSECURE")),
		})
	}
	telmate := Login{
		Provider: Telmate, URL: env["PM_API_URL"], User: env["PM_USER"], Insecure: isTrue(env["PM_TLS_INSECURE"]),
	}
	if id, secret := env["PM_API_TOKEN_ID"], env["PM_API_TOKEN_SECRET"]; id != "" || secret != "" {
		telmate.Token = id + "=" + secret
	}
	if telmate.Token != "" || telmate.User != "" {
		logins = append(logins, telmate)
	}
	return logins
}

// VariableLogins returns a login for each TF_VAR_… that holds a whole API token, as bpg's `api_token` takes it.
// Whether the code passes it to the provider is not known.
func VariableLogins(env map[string]string) (logins []Login) {
	endpoint := bpgSetting(env, "ENDPOINT")
	for _, name := range slices.Sorted(maps.Keys(env)) {
		if strings.HasPrefix(name, "TF_VAR_") && tokenForm.MatchString(env[name]) {
			logins = append(logins, Login{Provider: BPG, URL: endpoint, Token: env[name], Variable: name})
		}
	}
	return logins
}

// Endpoint returns the Proxmox address that a provider would find in an environment, or "".
func Endpoint(env map[string]string) string {
	return cmp.Or(bpgSetting(env, "ENDPOINT"), env["PM_API_URL"])
}

// bpgSetting returns one of bpg's environment variables, which it reads under two prefixes.
func bpgSetting(env map[string]string, name string) string {
	return cmp.Or(env["PROXMOX_VE_"+name], env["PM_VE_"+name])
}
