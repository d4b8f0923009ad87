package config

import (
	"crypto/x509"

	"github.com/planwarden/planwarden/internal/support/textfile"
)

// authorities returns the absolute path of a ca_file, and its certificates. Both are empty if none is given.
func (l loader) authorities(key, given string) (path, certificates string) {
	if given == "" {
		return "", ""
	}
	path = l.resolve(given)
	file := l.input(input{path: path})
	data := textfile.ToUTF8([]byte(file.data))
	if file.err != nil {
		l.add(key, noFile, l.folder)
	} else if !x509.NewCertPool().AppendCertsFromPEM(data) {
		l.add(key, "holds no certificate in PEM form: give the certificate of the certificate authority (CA)")
	}
	return path, string(data)
}

// passOnAuthorities has an entry's ca_file trusted for the services that the entry itself names.
// Those that it inherits from the top level are not the customer's.
func (l loader) passOnAuthorities(key string, r *Repo) {
	if r.ITop != nil && l.given(key+".itop.url") {
		r.ITop.Authorities = r.Authorities
	}
	for i := range r.Chat {
		r.Chat[i].Authorities = r.Authorities
	}
	for _, settings := range r.Variants() {
		if settings.Proxmox != nil {
			settings.Proxmox.Authorities = r.Authorities
		}
	}
}
