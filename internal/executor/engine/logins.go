package engine

import (
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"github.com/planwarden/planwarden/internal/config"
)

// credentialHelper is a git credential helper. Its two arguments name the variables with the user and the password.
const credentialHelper = `!f() { test "$1" != get || printf 'username=%%s\npassword=%%s\n' "$%s" "$%s"; }; f`

// moduleEnv returns the variables that make git send each token to its URL, and nowhere else. They also rewrite the SSH
// addresses of those sites to the URLs. Any git settings in base are kept.
func moduleEnv(tokens []config.ModuleToken, base environment) environment {
	env := environment{}
	count, _ := strconv.Atoi(base["GIT_CONFIG_COUNT"])
	set := func(key, value string) {
		env[fmt.Sprint("GIT_CONFIG_KEY_", count)] = key
		env[fmt.Sprint("GIT_CONFIG_VALUE_", count)] = value
		count++
		env["GIT_CONFIG_COUNT"] = strconv.Itoa(count)
	}
	for i, token := range tokens {
		user, password := fmt.Sprint("PLANWARDEN_MODULE_USER_", i), fmt.Sprint("PLANWARDEN_MODULE_TOKEN_", i)
		env[user], env[password] = token.User, token.Token
		// The empty value drops the system's helpers, which might store the token.
		set("credential."+token.URL+".helper", "")
		set("credential."+token.URL+".helper", fmt.Sprintf(credentialHelper, user, password))
		if site, err := url.Parse(token.URL); err == nil {
			path := strings.TrimPrefix(site.Path+"/", "/")
			set("url."+token.URL+"/.insteadOf", "git@"+site.Hostname()+":"+path)
			set("url."+token.URL+"/.insteadOf", "ssh://git@"+site.Hostname()+"/"+path)
		}
	}
	return env
}
