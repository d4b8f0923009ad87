package config

import (
	"cmp"
	"net/url"
	"slices"
	"unicode/utf8"
)

// minAdminToken is the shortest token that cannot be guessed over HTTP.
const minAdminToken = 16

// OAuth is an application on a forge, through which people sign in to the dashboard.
type OAuth struct {
	ClientID     string `yaml:"client_id"`
	ClientSecret string `yaml:"client_secret"`
}

// Contact is how a command on the service's host reaches the service.
type Contact struct {
	Listen  string
	DataDir string
	// AdminToken is empty when the service keeps one in DataDir.
	AdminToken string
}

// LoadContact reads only listen, data_dir and admin_token from the server's configuration, so that it works in a shell
// that lacks the service's other environment variables.
func LoadContact(path string) (Contact, error) {
	s, l, err := decodeServer(newReading(path))
	if err != nil {
		return Contact{}, err
	}
	if err := l.refuseAgentsFile(s); err != nil {
		return Contact{}, err
	}
	l.keepMistakesIn("listen", "data_dir", "admin_token")
	contact := Contact{
		Listen:     cmp.Or(s.Listen, defaultListen),
		DataDir:    l.resolve(cmp.Or(s.DataDir, defaultDataDir)),
		AdminToken: l.token("admin_token", s.AdminToken),
	}
	return contact, l.err()
}

// LoadDataDir reads only data_dir, from the configuration file of a server or an agent.
func LoadDataDir(path string) (string, error) {
	s, l, err := decodeServer(newReading(path))
	if err != nil {
		return "", err
	}
	l.keepMistakesIn("data_dir")
	return l.resolve(cmp.Or(s.DataDir, defaultDataDir)), l.err()
}

// keepMistakesIn drops the mistakes that were found in all other keys.
func (l loader) keepMistakesIn(keys ...string) {
	l.found = slices.DeleteFunc(l.found, func(e *Error) bool { return e.Key != "" && !slices.Contains(keys, e.Key) })
}

// HasDashboard reports whether the dashboard has a public address and a way to sign in, so that messages can link to
// it.
func (s *Server) HasDashboard() bool {
	canSignIn := s.AdminToken != ""
	for _, forge := range s.Forges {
		canSignIn = canSignIn || forge.OAuth != nil
	}
	return s.PublicURL != "" && canSignIn
}

// BasePath is the escaped path of public_url, such as "/planwarden", or "".
func (s *Server) BasePath() string {
	u, err := url.Parse(s.PublicURL)
	if err != nil {
		return ""
	}
	return u.EscapedPath()
}

func (l loader) access(s *Server) {
	s.AdminToken = l.longToken("admin_token", s.AdminToken)
	for name, f := range s.Forges {
		if f.OAuth != nil {
			l.oauth(child("forges", keyName(name))+".oauth", f.OAuth, s.PublicURL)
		}
	}
}

// longToken is like token, and also refuses a value that is short enough to guess.
func (l loader) longToken(key, token string) string {
	token = l.token(key, token)
	if token != "" && utf8.RuneCountInString(token) < minAdminToken {
		l.add(key, "needs %d characters or more: make one with `openssl rand -hex 32`", minAdminToken)
	}
	return token
}

func (l loader) oauth(key string, app *OAuth, publicURL string) {
	app.ClientID = l.token(key+".client_id", app.ClientID)
	app.ClientSecret = l.token(key+".client_secret", app.ClientSecret)
	l.require(key+".client_id", app.ClientID, "give the ID of an OAuth application on the Git host")
	l.require(key+".client_secret", app.ClientSecret, "give that application's secret")
	if publicURL == "" && !l.unreadable["public_url"] {
		l.add(key, "needs public_url, the address to which the Git host redirects users after they sign in")
	}
}

func (s *Server) accessSecrets() []string {
	secrets := []string{s.AdminToken}
	for _, forge := range s.Forges {
		if forge.OAuth != nil {
			secrets = append(secrets, forge.OAuth.ClientSecret)
		}
	}
	return secrets
}
