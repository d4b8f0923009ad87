// Package proxyrelay lets a program use a proxy without knowing the proxy's password.
package proxyrelay

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"time"

	"golang.org/x/net/proxy"
)

const (
	loginHeader = "Proxy-Authorization"
	// headerTime bounds the wait for a request's headers.
	headerTime = time.Minute
)

// Parse reads a proxy's address as programs do: without a scheme, it is HTTP.
func Parse(address string) (*url.URL, error) {
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	parsed, err := url.Parse(address)
	if err != nil {
		// The parser's error quotes the password.
		return nil, errors.New("the proxy's address is not a valid URL: " +
			"percent-encode any special characters in its password")
	}
	return parsed, nil
}

// Relay is an HTTP proxy on loopback that passes all requests to another proxy, and logs in there.
type Relay struct {
	upstream *url.URL
	// own is the relay's address, with a random login that is valid only while the relay runs.
	own       *url.URL
	server    *http.Server
	transport *http.Transport
	cancel    context.CancelFunc
}

// Start starts a relay to an HTTP, HTTPS or SOCKS5 proxy. The caller calls Close.
func Start(upstream *url.URL) (*Relay, error) {
	ctx, cancel := context.WithCancel(context.Background())
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		cancel()
		return nil, fmt.Errorf("start a relay to the proxy: %w", err)
	}
	user := url.UserPassword("relay", rand.Text())
	r := &Relay{
		upstream:  upstream,
		own:       &url.URL{Scheme: "http", User: user, Host: listener.Addr().String()},
		transport: &http.Transport{Proxy: http.ProxyURL(upstream), DisableCompression: true},
		cancel:    cancel,
	}
	r.server = &http.Server{
		Handler: http.HandlerFunc(r.serve), ReadHeaderTimeout: headerTime,
		BaseContext: func(net.Listener) context.Context { return ctx },
	}
	go func() { _ = r.server.Serve(listener) }() // It ends with Close.
	return r, nil
}

// URL returns the value for a variable such as HTTPS_PROXY.
func (r *Relay) URL() string { return r.own.String() }

// Close ends the relay and its connections.
func (r *Relay) Close() {
	r.cancel()
	_ = r.server.Close() // The server is not used again, even if this fails.
	r.transport.CloseIdleConnections()
}

func (r *Relay) serve(w http.ResponseWriter, request *http.Request) {
	switch {
	case subtle.ConstantTimeCompare([]byte(request.Header.Get(loginHeader)), []byte(login(r.own))) == 0:
		w.Header().Set("Proxy-Authenticate", `Basic realm="planwarden"`)
		w.WriteHeader(http.StatusProxyAuthRequired)
	case strings.EqualFold(request.Method, http.MethodTrace):
		w.WriteHeader(http.StatusMethodNotAllowed) // The proxy would echo its login.
	case request.Method == http.MethodConnect:
		r.tunnel(w, request)
	default:
		forward := httputil.ReverseProxy{
			Rewrite: func(*httputil.ProxyRequest) {}, Transport: r.transport, ErrorLog: log.New(io.Discard, "", 0),
		}
		forward.ServeHTTP(w, request)
	}
}

func (r *Relay) tunnel(w http.ResponseWriter, request *http.Request) {
	far, err := r.dial(request.Context(), request.Host)
	if err != nil {
		status, refused := errors.AsType[refusal](err)
		if !refused {
			status = http.StatusBadGateway
		}
		http.Error(w, err.Error(), int(status))
		return
	}
	defer func() { _ = far.Close() }()
	near, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer func() { _ = near.Close() }()
	if _, err := io.WriteString(near, "HTTP/1.1 200 Connection established\r\n\r\n"); err != nil {
		return
	}
	ended := make(chan struct{}, 2)
	pass := func(to io.Writer, from io.Reader) {
		_, _ = io.Copy(to, from) // Either side may break off.
		ended <- struct{}{}
	}
	go pass(far, buffered)
	go pass(near, far)
	select {
	case <-ended:
	case <-request.Context().Done():
	}
}

// refusal is the status with which the proxy has refused a tunnel.
type refusal int

func (r refusal) Error() string { return fmt.Sprintf("the proxy answered %d", int(r)) }

// dial connects to target through the proxy.
func (r *Relay) dial(ctx context.Context, target string) (net.Conn, error) {
	if strings.HasPrefix(r.upstream.Scheme, "socks") {
		socks, err := proxy.FromURL(r.upstream, proxy.Direct)
		if err != nil {
			return nil, err
		}
		return socks.Dial("tcp", target)
	}
	var dialer proxy.ContextDialer = new(net.Dialer)
	if r.upstream.Scheme == "https" {
		dialer = new(tls.Dialer)
	}
	port := cmp.Or(r.upstream.Port(), map[string]string{"http": "80", "https": "443"}[r.upstream.Scheme])
	conn, err := dialer.DialContext(ctx, "tcp", net.JoinHostPort(r.upstream.Hostname(), port))
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	reader := bufio.NewReader(conn)
	if err := r.askForTunnel(conn, reader, target); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return bufferedConn{conn, reader}, nil
}

func (r *Relay) askForTunnel(conn net.Conn, reader *bufio.Reader, target string) error {
	request := &http.Request{
		Method: http.MethodConnect, URL: &url.URL{Opaque: target}, Host: target,
		Header: http.Header{loginHeader: {login(r.upstream)}},
	}
	if err := request.Write(conn); err != nil {
		return err
	}
	response, err := http.ReadResponse(reader, request) //nolint:bodyclose // Its body is the tunnel.
	if err != nil {
		return err
	}
	if response.StatusCode != http.StatusOK {
		return refusal(response.StatusCode)
	}
	return nil
}

// bufferedConn keeps what the target sent right after the proxy's answer.
type bufferedConn struct {
	net.Conn
	reader *bufio.Reader
}

func (c bufferedConn) Read(p []byte) (int, error) { return c.reader.Read(p) }

// login returns the value of loginHeader for a proxy.
func login(address *url.URL) string {
	password, _ := address.User.Password()
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(address.User.Username()+":"+password))
}
