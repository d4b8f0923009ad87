package config

import (
	"crypto/x509"

	"github.com/planwarden/planwarden/internal/support/textfile"
)

// caCerts returns the absolute path of a ca_file, and its certificates. Both are empty if given is empty.
func (l loader) caCerts(key, given string) (path, certificates string) {
	if given == "" {
		return "", ""
	}
	path = l.resolve(given)
	file := l.input(input{path: path})
	data := textfile.ToUTF8([]byte(file.data))
	if file.err != nil {
		l.add(key, noFile, l.folder)
	} else if !x509.NewCertPool().AppendCertsFromPEM(data) {
		l.add(key, "contains no certificate in PEM form: give the certificate of the certificate authority (CA)")
	}
	return path, string(data)
}

// passOnCACerts copies an entry's CA certificates to the iTop, chat and Proxmox sections of that entry. Sections
// that are inherited from the top level are the operator's, and must not trust a customer's CA.
func (l loader) passOnCACerts(key string, r *Repo) {
	if r.ITop != nil && l.given(key+".itop.url") {
		r.ITop.CACerts = r.CACerts
	}
	for i := range r.Chat {
		r.Chat[i].CACerts = r.CACerts
	}
	for _, settings := range r.Variants() {
		if settings.Proxmox != nil {
			settings.Proxmox.CACerts = r.CACerts
		}
	}
}
