// Package cabundle adds the certificates of a private certificate authority (CA)
// to those that the system trusts.
package cabundle

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/support/atomicfile"
	"github.com/planwarden/planwarden/internal/support/textfile"
)

// Pool returns the system's certificates and those of each file. It skips empty names.
func Pool(caFiles ...string) (*x509.CertPool, error) {
	pool, err := x509.SystemCertPool()
	if err != nil {
		pool = x509.NewCertPool()
	}
	for _, caFile := range caFiles {
		if caFile == "" {
			continue
		}
		certificates, err := read(caFile)
		if err != nil {
			return nil, err
		}
		pool.AppendCertsFromPEM(certificates)
	}
	return pool, nil
}

// Trusting returns a copy of base that also trusts the given PEM certificates. If there are none, it returns base.
func Trusting(base *http.Client, certificates string) *http.Client {
	if certificates == "" {
		return base
	}
	client := *cmp.Or(base, http.DefaultClient)
	transport, ok := cmp.Or(client.Transport, http.DefaultTransport).(*http.Transport)
	if !ok {
		return base
	}
	transport = transport.Clone()
	settings := cmp.Or(transport.TLSClientConfig, &tls.Config{MinVersion: tls.VersionTLS12})
	if settings.RootCAs == nil {
		settings.RootCAs, _ = Pool() // Without a file, it cannot fail.
	}
	settings.RootCAs = settings.RootCAs.Clone()
	settings.RootCAs.AppendCertsFromPEM([]byte(certificates))
	transport.TLSClientConfig = settings
	client.Transport = transport
	return &client
}

// Write saves a bundle at path, for child programs that accept only one CA file. The bundle has the system's
// certificates, those in caFile unless it is "", and the PEM certificates in more. The write is atomic.
func Write(path, caFile string, more ...string) (err error) {
	var private []byte
	if caFile != "" {
		private, err = read(caFile)
		if err != nil {
			return err
		}
	}
	private = append(private, "\n"+strings.Join(more, "\n")...)
	if err := atomicfile.Write(path, slices.Concat(system(), []byte("\n"), private), 0o600); err != nil {
		return fmt.Errorf("write the certificate bundle: %w", err)
	}
	return nil
}

// read returns the content of a file that holds at least one certificate.
func read(caFile string) ([]byte, error) {
	certificates, err := os.ReadFile(caFile)
	if err != nil {
		return nil, fmt.Errorf("read ca_file: %w", err)
	}
	certificates = textfile.ToUTF8(certificates)
	if !x509.NewCertPool().AppendCertsFromPEM(certificates) {
		return nil, fmt.Errorf("ca_file %s holds no certificate in PEM form", caFile)
	}
	return certificates, nil
}

func system() []byte {
	for _, path := range []string{
		os.Getenv("SSL_CERT_FILE"),
		"/etc/ssl/certs/ca-certificates.crt",
		"/etc/pki/tls/certs/ca-bundle.crt",
		"/etc/ssl/ca-bundle.pem",
		"/etc/ssl/cert.pem",
	} {
		if certificates, err := os.ReadFile(path); err == nil {
			return certificates
		}
	}
	return nil
}
