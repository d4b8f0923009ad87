package setup

import (
	"context"
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestWhatPeoplePaste(t *testing.T) {
	for _, c := range []struct{ text, kind, site, want string }{
		{"https://git.example.com/a/b/c/-/merge_requests/3#note_1", "gitlab", "https://git.example.com", "a/b/c"},
		{" https://oauth2:secret@Git.Example.com/a/b.git/ ", "gitlab", "https://git.example.com", "a/b"},
		{"git@git.example.com:a/b/c.git", "gitlab", "https://git.example.com/gitlab", "a/b/c"},
		{"ssh://git@git.example.com:2222/a/b.git", "gitea", "http://git.example.com:3000", "a/b"},
		{"http://git.example.com:3000/git/a/b/src/branch/main", "gitea", "http://git.example.com:3000/git", "a/b"},
		{"git.example.com:3000/a/b", "gitea", "https://git.example.com:3000", "a/b"},
		{"www.github.com/a/b.js/pull/1?w=1", "github", "https://github.com", "a/b.js"},
		{"my.group/b", "gitlab", "https://git.example.com", "my.group/b"},

		{"https://git.example.com.other.example/a/b", "gitea", "https://git.example.com", ""},
		{"https://git.example.com/gitea/a/b", "gitea", "https://git.example.com/git", ""},
		{"https://git.example.com/a", "gitea", "https://git.example.com", ""},
		{"https://git.example.com/a/-/issues", "gitlab", "https://git.example.com", ""},
		{"infra/**", "gitea", "https://git.example.com", ""},
		{"file:///a/b", "gitea", "https://git.example.com", ""},
	} {
		var got string
		if pasted, err := parseAddress(c.text); err == nil {
			if segments, ok := pasted.under(c.site); ok {
				got, _ = repoPath(c.kind, segments)
			}
		}
		if got != c.want {
			t.Errorf("%q on %s is %q, want %q", c.text, c.site, got, c.want)
		}
	}
}

func TestAForgeIsFoundUnderASubPath(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if w.WriteHeader(http.StatusUnauthorized); r.URL.Path == "/tools/api/v4/user" {
			_, _ = w.Write([]byte(`{"message":"401 Unauthorized"}`))
		}
	}))
	defer server.Close()
	pasted, err := parseAddress(server.URL + "/tools/infra/sub/prod")
	if err != nil {
		t.Fatal(err)
	}
	if got, err := identify(context.Background(), server.Client(), pasted.sites()); err != nil ||
		got != (site{"gitlab", server.URL + "/tools"}) {
		t.Errorf("got %v, %v", got, err)
	}
}
