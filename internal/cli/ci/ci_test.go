package ci

import (
	"slices"
	"testing"

	"github.com/planwarden/planwarden/internal/repo/git"
)

func TestSubmodulesNeverGetTheTokenThatComments(t *testing.T) {
	const forgeURL = "https://git.example.com"
	r := run{Options: Options{Job: Job{URL: forgeURL, Token: "comments"}, SubmoduleHosts: []string{"github.com"}}}
	want := func(sites ...git.Site) {
		t.Helper()
		if got := r.repo().Sites; !slices.Equal(got, append(sites, git.Site{URL: "https://github.com"})) {
			t.Errorf("the sites are %q", got)
		}
	}
	want()
	r.Job.JobToken = "job"
	want(git.Site{URL: forgeURL, Authorization: jobLogin("job")})
	r.Env = Environment{submoduleTokenVariable: "modules"}
	want(git.Site{URL: forgeURL, Authorization: jobLogin("modules")})
	if env := r.repo().Config.Env; len(env) > 0 {
		t.Errorf("the engine gets %q", env)
	}
}
