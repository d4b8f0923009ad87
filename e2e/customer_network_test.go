package e2e

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os/exec"
	"slices"
	"testing"
	"time"

	"github.com/planwarden/planwarden/internal/testbed/network"
)

const (
	// publicName is the server's for customers. Only their proxy knows it.
	publicName = "planwarden.test"
	// proxyAddress is that proxy's, on each customer's network.
	proxyAddress = "127.0.0.1:3128"
)

// wayOut is all that a customer's network has of the outside: an HTTP proxy
// that lets through only TLS to the server, whose certificate is from a private CA.
type wayOut struct {
	proxyURL string
	// caPEM is that CA's certificate.
	caPEM []byte
}

func newWayOut(t testing.TB, to *service) wayOut {
	front := httptest.NewUnstartedServer(newBalancer(t, to))
	caPEM, certificate := privateCertificate(t)
	front.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}}
	front.EnableHTTP2 = true
	front.StartTLS()
	t.Cleanup(front.Close)
	proxy := serveScripts(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodConnect || r.Host != publicName+":443" {
			t.Errorf("the proxy was asked to %s %s", r.Method, r.RequestURI)
			w.WriteHeader(http.StatusForbidden)
			return
		}
		if caller, _, err := http.NewResponseController(w).Hijack(); err == nil {
			_, _ = io.WriteString(caller, "HTTP/1.1 200 OK\r\n\r\n")
			splice(caller, front.Listener.Addr().String())
		}
	})
	return wayOut{proxyURL: proxy, caPEM: caPEM}
}

// privateCertificate returns a new CA's certificate, and one for publicName that it has signed.
func privateCertificate(t testing.TB) (caPEM []byte, signed tls.Certificate) {
	caKey, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	from, until := time.Now().Add(-time.Hour), time.Now().Add(time.Hour)
	ca := &x509.Certificate{
		Subject: pkix.Name{CommonName: "Private CA"}, NotBefore: from, NotAfter: until,
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}
	server := &x509.Certificate{
		Subject: pkix.Name{CommonName: publicName}, NotBefore: from, NotAfter: until, DNSNames: []string{publicName},
	}
	caDER, err := x509.CreateCertificate(rand.Reader, ca, ca, caKey.Public(), caKey)
	must(t, err)
	serverDER, err := x509.CreateCertificate(rand.Reader, server, ca, key.Public(), caKey)
	must(t, err)
	signed = tls.Certificate{Certificate: [][]byte{serverDER}, PrivateKey: key}
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: caDER}), signed
}

// splice joins a caller to an address, until either hangs up.
func splice(caller net.Conn, address string) {
	defer func() { _ = caller.Close() }()
	callee, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(callee, caller)
		_ = callee.Close()
	}()
	_, _ = io.Copy(caller, callee)
}

// hostOf returns a URL's host and port.
func hostOf(t testing.TB, address string) string {
	parsed, err := url.Parse(address)
	must(t, err)
	return parsed.Host
}

// privateAddress returns one for use on customers' networks. On the server's, a call to it fails the test.
func privateAddress(t testing.TB) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	accept(t, listener, func(caller net.Conn) {
		t.Errorf("%s was called from outside a customer's network", listener.Addr())
		_ = caller.Close()
	})
	return listener.Addr().String()
}

// accept handles a listener's callers until the test ends.
func accept(t testing.TB, listener net.Listener, handle func(net.Conn)) {
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			caller, err := listener.Accept()
			if err != nil {
				return
			}
			go handle(caller)
		}
	}()
}

// isolate has the agent start in a network namespace. That has the way out, and at
// each address among the keys of hosts, the test's server whose URL is its value.
func (a *agent) isolate(out wayOut, hosts map[string]string) {
	hosts[proxyAddress] = out.proxyURL
	addresses := slices.Sorted(maps.Keys(hosts))
	a.begin = func(cmd *exec.Cmd) error {
		cmd.Env = append(cmd.Env,
			"HTTPS_PROXY=http://"+proxyAddress, "https_proxy=http://"+proxyAddress, "NO_PROXY=127.0.0.1",
			"no_proxy=127.0.0.1")
		listeners, err := network.Start(cmd, addresses...)
		if errors.Is(err, network.ErrRefused) {
			a.t.Skip(err)
		}
		for i, listener := range listeners {
			to := hostOf(a.t, hosts[addresses[i]])
			accept(a.t, listener, func(caller net.Conn) { splice(caller, to) })
		}
		return err
	}
}
