package config

import (
	"slices"
	"strings"
	"testing"
)

func TestAccessIsChecked(t *testing.T) {
	const public = "public_url: https://example.com/tools/pw/\n"
	withOAuth := func(fields string) string {
		return "forges:\n  gitlab: {token: a, oauth: {" + fields + "}}\n" + someRepos
	}
	for text, want := range map[string]string{
		minimal + "admin_token: CANARY\n":                  "admin_token: needs 16 characters or more",
		public + withOAuth("client_secret: CANARY"):        "forges.gitlab.oauth.client_id: is missing",
		public + withOAuth("client_id: a"):                 "forges.gitlab.oauth.client_secret: is missing",
		withOAuth("client_id: a, client_secret: 'CANARY'"): "forges.gitlab.oauth: needs public_url",
	} {
		if _, err := load(t, text); err == nil || !strings.Contains(err.Error(), want) ||
			strings.Contains(err.Error(), "CANARY") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	s := mustLoad(t, public+withOAuth("client_id: a, client_secret: ' CANARY '"))
	if !s.HasDashboard() || s.BasePath() != "/tools/pw" || !slices.Contains(s.Secrets(), "CANARY") {
		t.Errorf("got %+v", s)
	}
	if mustLoad(t, public+minimal).HasDashboard() {
		t.Error("pages that nobody can sign in to are linked")
	}
}
