// Package cabundle joins a private authority's certificates to the system's,
// for child programs that accept only one file of them.
package cabundle

import (
	"crypto/x509"
	"fmt"
	"os"
	"slices"

	"github.com/planwarden/planwarden/internal/support/atomicfile"
)

// Write saves the system's certificates and those of caFile at path. Readers
// of path never see half a file.
func Write(path, caFile string) error {
	private, err := os.ReadFile(caFile)
	if err != nil {
		return fmt.Errorf("read ca_file: %w", err)
	}
	if !x509.NewCertPool().AppendCertsFromPEM(private) {
		return fmt.Errorf("ca_file %s holds no certificate in PEM form", caFile)
	}
	if err := atomicfile.Write(path, slices.Concat(system(), []byte("\n"), private), 0o600); err != nil {
		return fmt.Errorf("write the certificate bundle: %w", err)
	}
	return nil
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
