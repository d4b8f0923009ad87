package engine

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/support/proxyrelay"
)

// A job must not learn the credentials of the service's proxy. So it inherits the proxy's address without them, and
// each of its processes gets the address of a relay, which adds the credentials.

// proxyVariables are the environment variables that name a proxy.
var proxyVariables = []string{"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "http_proxy", "https_proxy", "all_proxy"}

// inheritProxies sets the job's proxy variables, and records which of them need a relay.
func (s *Session) inheritProxies() error {
	s.proxies = environment{}
	for _, name := range proxyVariables {
		address := os.Getenv(name)
		if _, own := s.job.Env[name]; own || address == "" {
			continue
		}
		s.env[name] = address
		if !strings.Contains(address, "@") {
			continue
		}
		parsed, err := proxyrelay.Parse(address)
		if err != nil {
			return fmt.Errorf("the service's %s cannot be used: %w", name, err)
		}
		parsed.User = nil
		s.env[name] = parsed.String()
		s.proxies[name] = address
	}
	return nil
}

// proxiesFor returns the proxies that need a relay, except those that env overrides.
func (s *Session) proxiesFor(env []string) environment {
	proxies := environment{}
	for name, address := range s.proxies {
		if valueOf(env, name) == s.env[name] {
			proxies[name] = address
		}
	}
	return proxies
}

// relayProxies starts a relay for each proxy, and returns env with the relays in it. The caller calls stop.
func relayProxies(proxies environment, env []string) (_ []string, stop func(), err error) {
	relays := map[string]*proxyrelay.Relay{}
	stop = func() {
		for _, relay := range relays {
			relay.Close()
		}
	}
	for name, address := range proxies {
		if relays[address] == nil {
			relay, err := startRelay(address)
			if err != nil {
				stop()
				return nil, nil, err
			}
			relays[address] = relay
		}
		// The last value of a name counts.
		env = append(slices.Clip(env), name+"="+relays[address].URL())
	}
	return env, stop, nil
}

func startRelay(address string) (*proxyrelay.Relay, error) {
	parsed, err := proxyrelay.Parse(address)
	if err != nil {
		return nil, err
	}
	return proxyrelay.Start(parsed)
}
