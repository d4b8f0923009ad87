package keyfile

import "testing"

func TestIsPublic(t *testing.T) {
	const certificate, key = "-----BEGIN CERTIFICATE-----\n", "-----BEGIN OPENSSH PRIVATE KEY-----\n"
	for _, c := range []struct {
		path, content string
		want          bool
	}{
		{"~/.ssh/id_ed25519.pub", "ssh-ed25519 AAAA", true},
		{"~/.ssh/authorized_keys", "ssh-ed25519 AAAA", true},
		{"/etc/ssh/ssh_known_hosts", "", true},
		{"ca.pem", certificate, true},
		{"client.pem", certificate + key, false},
		{"misnamed.pub", key, false},
		{"token", "abc", false},
	} {
		if got := IsPublic(c.path, []byte(c.content)); got != c.want {
			t.Errorf("IsPublic(%q, %q) = %v", c.path, c.content, got)
		}
	}
}
