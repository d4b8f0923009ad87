// Package proxmox reads a Proxmox VE cluster, backs up and restores its guests (VMs and containers), and checks the
// privileges of API tokens.
package proxmox

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/support/cabundle"
	"github.com/planwarden/planwarden/internal/support/httpclient"
	"github.com/planwarden/planwarden/internal/support/markdown"
)

const (
	apiRoot         = "/api2/json"
	maxResponseSize = 16 << 20
)

// ErrRefused means that Proxmox does not accept the token.
var ErrRefused = errors.New("the token is refused")

var errNotProxmox = errors.New("the answer is not from the Proxmox API")

// Refusal is an error response from the API.
type Refusal struct {
	Status int
	// Call is the method and the URL. Reason is the message from Proxmox.
	Call, Reason string
}

func (r *Refusal) Error() string { return fmt.Sprintf("%s: HTTP %d %s", r.Call, r.Status, r.Reason) }

// Final reports whether Proxmox itself rejected a call. After any other error, such as one from a proxy or from a
// node that cannot reach another node, the call may have taken effect, and a retry may succeed.
func Final(err error) bool {
	refusal, ok := errors.AsType[*Refusal](err)
	if !ok {
		return errors.Is(err, ErrRefused)
	}
	return refusal.Status <= http.StatusNotImplemented && refusal.Status != http.StatusTooManyRequests
}

func hasStatus(err error, statuses ...int) bool {
	refusal, ok := errors.AsType[*Refusal](err)
	return ok && slices.Contains(statuses, refusal.Status)
}

// Client reads, backs up and restores. It never deletes a backup. Its errors never show the token's secret.
type Client struct {
	// addresses holds the API URLs of one cluster's nodes. preferred is the index of the one that answered last.
	addresses []string
	preferred atomic.Int32
	token     string
	http      *http.Client
}

// ForConfig returns a client for a `proxmox` section. It uses whichever address answers, and remembers that one.
// It touches no network.
func ForConfig(section *config.Proxmox, client *http.Client) (*Client, error) {
	return newClient(section.URLs, section.Token, cabundle.Trusting(client, section.CACerts))
}

// New returns a client for a login that has a token. It touches no network.
func New(login Login, client *http.Client) (*Client, error) {
	if transport, ok := client.Transport.(*http.Transport); ok && login.Insecure {
		transport = transport.Clone()
		transport.TLSClientConfig = &tls.Config{InsecureSkipVerify: true}
		client = &http.Client{Transport: transport, Timeout: client.Timeout}
	}
	return newClient([]string{login.URL}, login.Token, client)
}

func newClient(endpoints []string, token string, client *http.Client) (*Client, error) {
	if len(endpoints) == 0 {
		return nil, errors.New("the cluster has no address")
	}
	// A redirect would carry the token to wherever it points.
	c := &Client{token: token, http: httpclient.WithoutRedirects(client)}
	for _, endpoint := range endpoints {
		address, err := url.Parse(endpoint)
		if err != nil || address.Host == "" || address.Scheme != "https" && address.Scheme != "http" {
			return nil, errors.New("the endpoint is not of the form https://HOST:8006")
		}
		prefix := strings.TrimSuffix(strings.TrimRight(address.Path, "/"), apiRoot)
		c.addresses = append(c.addresses, address.Scheme+"://"+address.Host+prefix+apiRoot)
	}
	if !tokenForm.MatchString(token) {
		return nil, errors.New("the token is not of the form USER@REALM!NAME=SECRET")
	}
	return c, nil
}

// tokenID returns the token's USER@REALM!NAME.
func (c *Client) tokenID() string {
	id, _, _ := strings.Cut(c.token, "=")
	return id
}

// Version is a release of Proxmox VE, such as "9.0.3".
type Version string

// major returns the first number, or 0.
func (v Version) major() int {
	first, _, _ := strings.Cut(string(v), ".")
	major, _ := strconv.Atoi(first)
	return major
}

// Version returns the release of the node that answers.
func (c *Client) Version(ctx context.Context) (Version, error) {
	about, err := get[struct{ Version Version }](ctx, c, "/version")
	return about.Version, err
}

// Permissions returns what the token may do.
func (c *Client) Permissions(ctx context.Context) (Permissions, error) {
	return get[Permissions](ctx, c, "/access/permissions")
}

// Can reports whether the token holds one of the privileges on a path.
func (c *Client) Can(ctx context.Context, path string, privileges ...string) (bool, error) {
	// For a single path, Proxmox includes the privileges inherited from pools and parent paths.
	held, err := get[Permissions](ctx, c, "/access/permissions?path="+url.QueryEscape(path))
	return slices.ContainsFunc(privileges, func(privilege string) bool { return held.on(path, privilege) }), err
}

func get[T any](ctx context.Context, c *Client, path string) (T, error) {
	return call[T](ctx, c, http.MethodGet, path, nil)
}

func call[T any](ctx context.Context, c *Client, method, path string, form url.Values) (data T, err error) {
	raw, err := c.send(ctx, method, path, form)
	if err == nil && json.Unmarshal(raw, &data) != nil {
		err = fmt.Errorf("%s %s: %w", method, path, errNotProxmox)
	}
	return data, err
}

// sendTo makes one call to one address, and returns the answer's data.
func (c *Client) sendTo(ctx context.Context, address, method, path string, form url.Values) (json.RawMessage, error) {
	request, err := http.NewRequestWithContext(ctx, method, address+path, strings.NewReader(form.Encode()))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "PVEAPIToken="+c.token)
	if form != nil {
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	name := method + " " + address + path
	body := json.NewDecoder(io.LimitReader(response.Body, maxResponseSize))
	if response.StatusCode == http.StatusUnauthorized {
		return nil, ErrRefused
	}
	if response.StatusCode != http.StatusOK {
		return nil, &Refusal{Status: response.StatusCode, Call: name, Reason: c.reason(response.Status, body)}
	}
	var envelope struct{ Data json.RawMessage }
	err = body.Decode(&envelope)
	if err != nil && ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if err != nil || envelope.Data == nil || method == http.MethodGet && string(envelope.Data) == "null" {
		return nil, fmt.Errorf("%s: %w", name, errNotProxmox)
	}
	return envelope.Data, nil
}

// reason returns the message of an error response. Proxmox puts it in the status line, which a proxy may rewrite, and
// often in the body too.
func (c *Client) reason(status string, body *json.Decoder) string {
	var answer struct {
		Message string
		Errors  map[string]string
	}
	_ = body.Decode(&answer) // The status line remains.
	_, line, _ := strings.Cut(status, " ")
	text := cmp.Or(strings.TrimSpace(answer.Message), line)
	for _, name := range slices.Sorted(maps.Keys(answer.Errors)) {
		text += " " + name + ": " + strings.TrimSpace(answer.Errors[name])
	}
	_, secret, _ := strings.Cut(c.token, "=")
	return markdown.Cut(markdown.Line(strings.ReplaceAll(text, secret, "(hidden)")), 500)
}

// number is an integer that Proxmox sends with or without quotes, depending on its type in Perl.
type number int64

func (n *number) UnmarshalJSON(data []byte) error {
	value, _ := strconv.ParseFloat(strings.Trim(string(data), `"`), 64) // Anything else counts as 0, unknown.
	*n = number(value)
	if string(data) == "true" {
		*n = 1
	}
	return nil
}
