package config

import (
	"cmp"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/planwarden/planwarden/internal/store/seal"
)

var redisPath = regexp.MustCompile(`^/?\d*$`)

const needsPassword = "needs a password or a client certificate, on this host too, " +
	"since any plan can connect to Redis: set `requirepass` in Redis and in any sentinel, and write %s"

func (l loader) store(s *Server) {
	const remedy = "make one with `openssl rand -hex 32`"
	s.RedisURL = strings.TrimSpace(s.RedisURL)
	if s.RedisURL != "" {
		l.redis("redis_url", s.RedisURL)
	}
	tooShort := func(key string) bool { return utf8.RuneCountInString(key) < seal.MinSecretLength }
	switch {
	case s.SecretKey == "" && s.RedisURL != "":
		l.add("secret_key", "is required with redis_url, so that every instance can decrypt saved plans: %s", remedy)
	case s.SecretKey != "" && tooShort(s.SecretKey):
		l.add("secret_key", "needs %d characters or more: %s", seal.MinSecretLength, remedy)
	}
	// An empty key is what ${OLD_KEY:-} gives between two rotations.
	s.OldSecretKeys = slices.DeleteFunc(s.OldSecretKeys, func(key string) bool { return key == "" })
	if slices.ContainsFunc(s.OldSecretKeys, tooShort) {
		l.add("old_secret_keys", "has a key of fewer than %d characters, which cannot have been a secret_key: "+
			"copy the whole key, or remove it", seal.MinSecretLength)
	}
}

func (l loader) redis(key, address string) {
	u, err := url.Parse(address)
	if err == nil && u.Scheme == "unix" && u.Path != "" {
		if password, _ := u.User.Password(); password == "" {
			l.add(key, needsPassword, "unix://:password@/run/redis/redis.sock")
		}
		return
	}
	if err != nil || !slices.Contains([]string{"redis", "rediss"}, u.Scheme) || u.Hostname() == "" ||
		u.Fragment != "" || !redisPath.MatchString(u.Path) {
		l.add(key, "expected redis://:password@host:6379/0, or rediss:// for TLS; "+
			"percent-encode any punctuation in the password")
		return
	}
	options, err := url.ParseQuery(u.RawQuery)
	if err != nil {
		l.add(key, "has options that cannot be read: percent-encode any punctuation in their values")
		return
	}
	if mistake := cmp.Or(sentinelMistake(options), redisTLSMistake(u.Scheme, options)); mistake != "" {
		l.add(key, "%s", mistake)
		return
	}
	for _, name := range []string{"client_cert", "client_key"} {
		if options.Has(name) && !isAbsoluteFile(options.Get(name)) {
			l.add(key, "has a %s that is not the absolute path of a file", name)
		}
	}
	password, _ := u.User.Password()
	switch {
	case options.Has("client_cert"):
	case password == "" && options.Has("master_name"):
		l.add(key, needsPassword, "redis://:password@sentinel1:26379/0?master_name=NAME")
	case password == "" || options.Has("password") && options.Get("password") == "":
		l.add(key, needsPassword, "redis://:password@host:6379/0")
	}
}

func isAbsoluteFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir() && filepath.IsAbs(path)
}

func sentinelMistake(options url.Values) string {
	usesSentinel := slices.ContainsFunc([]string{"master_name", "addr", "password", "username"}, options.Has)
	switch {
	case usesSentinel && options.Get("master_name") == "":
		return "has options for Sentinel but no master_name: " +
			"write redis://:password@sentinel1:26379/0?master_name=NAME&addr=sentinel2:26379"
	case options.Has("username") && !options.Has("password"):
		return "has the option username without the option password: give both, for Redis itself"
	}
	for _, addr := range options["addr"] {
		if host, port, err := net.SplitHostPort(addr); err != nil || host == "" || port == "" {
			return "has an addr that is not HOST:PORT: give one addr for each further sentinel"
		}
	}
	return ""
}

func redisTLSMistake(scheme string, options url.Values) string {
	switch {
	case options.Has("skip_verify"):
		return "cannot have skip_verify: set ca_file to the certificate of the certificate authority (CA)"
	case options.Has("client_cert") != options.Has("client_key"):
		return "needs both client_cert and client_key, or neither"
	case options.Has("client_cert") && scheme != "rediss":
		return "has a client_cert but no TLS: start it with rediss://"
	}
	return ""
}

// RedisKeyFile is the private key's file that redis_url names, or "".
func (s *Server) RedisKeyFile() string {
	u, err := url.Parse(s.RedisURL)
	if err != nil {
		return ""
	}
	return u.Query().Get("client_key")
}

func (s *Server) storeSecrets() []string {
	secrets := slices.Concat(passwordsIn(s.RedisURL), []string{s.SecretKey}, s.OldSecretKeys)
	_, query, _ := strings.Cut(s.RedisURL, "?")
	for option := range strings.SplitSeq(query, "&") {
		if written, ok := strings.CutPrefix(option, "password="); ok {
			password, _ := url.QueryUnescape(written)
			secrets = append(secrets, password, written)
		}
	}
	return secrets
}
