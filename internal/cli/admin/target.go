package admin

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/support/httpclient"
	"github.com/planwarden/planwarden/internal/web/api"
)

// The variables that stand in for a configuration file.
const (
	urlVariable   = "PLANWARDEN_URL"
	tokenVariable = "PLANWARDEN_API_TOKEN"
)

// Target says where the service is. If both fields are empty, PLANWARDEN_URL is used, or else ./planwarden.yaml.
type Target struct {
	// Config is the configuration file of a service on this host.
	Config string
	// URL is the address of a service whose admin token is in PLANWARDEN_API_TOKEN.
	URL string
}

// File returns the configuration file that Connect reads. local is false if Connect uses a URL instead.
func (t Target) File() (file string, local bool) {
	local = t.URL == "" && (t.Config != "" || os.Getenv(urlVariable) == "")
	return cmp.Or(t.Config, "planwarden.yaml"), local
}

// Connect returns a client, and sends nothing. Connect or the client's first call may return ErrNoService.
func (t Target) Connect() (*Client, error) {
	file, isLocal := t.File()
	if !isLocal {
		return remote(cmp.Or(t.URL, os.Getenv(urlVariable)))
	}
	contact, err := config.LoadContact(file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w; give the service's configuration file with --config, or its address with --url",
			err)
	}
	if err != nil {
		return nil, err
	}
	return local(contact)
}

func remote(address string) (*Client, error) {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil {
		return nil, errors.New("the service's address must start with https:// or http://, " +
			"and must not contain a login")
	}
	token := strings.TrimSpace(os.Getenv(tokenVariable))
	if token == "" {
		return nil, fmt.Errorf("%s is not set: set it to the service's admin_token", tokenVariable)
	}
	return newClient(strings.TrimRight(address, "/"), token, http.DefaultTransport), nil
}

func local(contact config.Contact) (*Client, error) {
	host, port, err := net.SplitHostPort(contact.Listen)
	if err != nil {
		return nil, fmt.Errorf("listen: %w", err)
	}
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	token := contact.AdminToken
	if token == "" {
		if token, err = hostToken(contact.DataDir); err != nil {
			return nil, err
		}
	}
	// The token must not go through a proxy on its way to this host.
	return newClient("http://"+net.JoinHostPort(host, port), token, &http.Transport{}), nil
}

func hostToken(dataDir string) (string, error) {
	data, err := os.ReadFile(api.TokenFile(dataDir))
	if errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("%w with data_dir %s: "+
			"start `planwarden serve`. If it runs with an admin_token, set the same admin_token here",
			ErrNoService, dataDir)
	}
	if err != nil {
		return "", fmt.Errorf("%w; run this as the service's user", err)
	}
	return strings.TrimSpace(string(data)), nil
}

func newClient(base, token string, transport http.RoundTripper) *Client {
	return &Client{base: base, token: token, http: httpclient.WithoutRedirects(&http.Client{Transport: transport})}
}
