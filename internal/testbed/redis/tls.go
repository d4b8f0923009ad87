package redis

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/planwarden/planwarden/internal/testbed"
)

// Certificate is a self-signed certificate for 127.0.0.1. It serves as CA, server and client certificate.
type Certificate struct{ File, KeyFile string }

// NewCertificate writes a certificate and its key.
func NewCertificate(t testing.TB) Certificate {
	t.Helper()
	check := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	public, private, err := ed25519.GenerateKey(nil)
	check(err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "test"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, IsCA: true,
		BasicConstraintsValid: true, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
	}
	signed, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	check(err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	check(err)
	dir := t.TempDir()
	c := Certificate{File: filepath.Join(dir, "cert.pem"), KeyFile: filepath.Join(dir, "key.pem")}
	check(os.WriteFile(c.File, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed}), 0o600))
	check(os.WriteFile(c.KeyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600))
	return c
}

// ListenTLS opens a second port, which speaks TLS and asks clients for the same
// certificate, and returns its address. It lasts until a restart.
func (s *Server) ListenTLS(c Certificate) string {
	s.t.Helper()
	port := testbed.Port(s.t)
	s.Do("CONFIG", "SET", "tls-cert-file", c.File, "tls-key-file", c.KeyFile, "tls-ca-cert-file", c.File,
		"tls-port", port)
	return "127.0.0.1:" + port
}

// SentinelTLS starts a sentinel that names the primary at an address, and returns where it speaks TLS.
func SentinelTLS(t testing.TB, c Certificate, primary string) (sentinel *Server, addr string) {
	t.Helper()
	port := testbed.Port(t)
	config := fmt.Sprintf("sentinel monitor %s %s 1\ntls-replication yes\ntls-port %s\n"+
		"tls-cert-file %[4]q\ntls-ca-cert-file %[4]q\ntls-key-file %[5]q\n",
		MasterName, strings.Replace(primary, ":", " ", 1), port, c.File, c.KeyFile)
	return startSentinel(t, rand.Text(), config), "127.0.0.1:" + port
}
