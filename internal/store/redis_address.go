package store

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
	"github.com/redis/go-redis/v9/maintnotifications"

	"github.com/planwarden/planwarden/internal/support/cabundle"
)

const (
	// transferTimeout leaves room for a record of tens of megabytes.
	transferTimeout = 30 * time.Second
	// connectionLifetime bounds how long a server that drops its password goes unnoticed: see withLoginCheck.
	connectionLifetime = 5 * time.Minute
	poolSize           = 32
	bufferSize         = 8 << 10
	sentinelPort       = "26379"
)

// The parsers' own errors quote the address, and so its password.
var errAddress = errors.New("redis_url is not of the form redis://:password@host:6379/0, " +
	"or has an option that docs/operations.md does not list; percent-encode any punctuation in a password")

// The client would print each failure that it also returns.
var silenceClient = sync.OnceFunc(logging.Disable)

// address is what redis_url says.
type address struct {
	// options are the primary's. With a masterName, the sentinels know its Addr.
	options    redis.Options
	masterName string
	sentinels  []redis.Options
}

// ownOptions are those of redis_url that redis.ParseURL does not know.
var ownOptions = []string{"master_name", "addr", "username", "password", "client_cert", "client_key"}

// parseAddress reads go-redis's URLs, those for Sentinel too, and adds client certificates.
func parseAddress(text string, caFiles []string) (address, error) {
	u, err := url.Parse(text)
	if err != nil {
		return address{}, errAddress
	}
	query, err := url.ParseQuery(u.RawQuery)
	if err != nil {
		return address{}, errAddress
	}
	options, err := redis.ParseURL(withoutOwnOptions(*u))
	if err != nil {
		return address{}, errAddress
	}
	tune(options)
	if options.TLSConfig != nil {
		options.TLSConfig, err = tlsConfig(caFiles, query.Get("client_cert"), query.Get("client_key"))
		if err != nil {
			return address{}, err
		}
	}

	parsed := address{options: *options, masterName: query.Get("master_name")}
	if parsed.masterName != "" {
		first := net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), sentinelPort))
		for _, addr := range append([]string{first}, query["addr"]...) {
			sentinel := *options
			sentinel.Addr = addr
			sentinel.DB = 0
			sentinel.PoolSize = 1
			parsed.sentinels = append(parsed.sentinels, sentinel)
		}
	}
	// The login before the host is then only the sentinels'.
	if query.Has("password") {
		parsed.options.Username = query.Get("username")
		parsed.options.Password = query.Get("password")
	}
	return parsed, nil
}

func withoutOwnOptions(u url.URL) string {
	query := u.Query()
	for _, name := range ownOptions {
		query.Del(name)
	}
	u.RawQuery = query.Encode()
	return u.String()
}

func tune(options *redis.Options) {
	silenceClient()
	// A commit that was sent again would conflict with itself.
	options.MaxRetries = -1
	options.DialerRetries = 1
	options.MinIdleConns = 0
	options.Protocol = 2
	options.ContextTimeoutEnabled = true
	options.PoolSize = cmp.Or(options.PoolSize, poolSize)
	options.ConnMaxLifetime = cmp.Or(options.ConnMaxLifetime, connectionLifetime)
	options.ReadBufferSize = bufferSize
	options.WriteBufferSize = bufferSize
	options.ReadTimeout = cmp.Or(options.ReadTimeout, transferTimeout)
	options.WriteTimeout = cmp.Or(options.WriteTimeout, transferTimeout)
	// Both would need commands that the user's ACL does not have.
	options.DisableIdentity = true
	options.MaintNotificationsConfig = &maintnotifications.Config{Mode: maintnotifications.ModeDisabled}
}

// tlsConfig names no server, so that each is checked against the name under which it is dialled.
func tlsConfig(caFiles []string, certFile, keyFile string) (*tls.Config, error) {
	trusted, err := cabundle.Pool(caFiles...)
	if err != nil {
		return nil, err
	}
	config := &tls.Config{RootCAs: trusted, MinVersion: tls.VersionTLS12}
	if certFile == "" {
		return config, nil
	}
	// It is read for each connection, so that a renewed one needs no restart.
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		pair, err := tls.LoadX509KeyPair(certFile, keyFile)
		if err != nil {
			return nil, fmt.Errorf("read client_cert and client_key of redis_url: %w", err)
		}
		return &pair, nil
	}
	_, err = config.GetClientCertificate(nil)
	return config, err
}
