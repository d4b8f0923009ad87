package doctor

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/forge"
)

// parallelRepos is how many repositories are checked at a time, to stay clear of rate limits.
const parallelRepos = 6

// site is a forge whose token was tried.
type site struct {
	name    string
	config  config.Forge
	forge   forge.Forge
	results []Result
	// listed is true if repos is complete. repos has the served repositories that the token can see.
	listed bool
	repos  []string
}

// TokenAdvice says which token a kind of forge needs.
func TokenAdvice(kind string) string {
	return map[string]string{
		config.GitLab: "an access token with the scope api and the role Developer",
		config.GitHub: "a token with the scope repo, of an account with write access",
		config.Gitea: "a token with the scopes write:repository, write:issue and read:user, " +
			"of an account with write access",
	}[kind]
}

func (d doctor) checkForges(ctx context.Context) []Result {
	var sites []*site
	var group sync.WaitGroup
	for _, name := range sortedKeys(d.Config.Forges) {
		s := &site{name: name, config: d.Config.Forges[name]}
		sites = append(sites, s)
		group.Go(func() { s.results = d.timed(func(ctx context.Context) []Result { return d.logIn(ctx, s) })(ctx) })
	}
	group.Wait()

	var checks []check
	turns := make(chan struct{}, parallelRepos)
	for _, s := range sites {
		checks = append(checks, func(context.Context) []Result { return s.results })
		for _, path := range s.repos {
			checks = append(checks, func(ctx context.Context) []Result {
				turns <- struct{}{}
				defer func() { <-turns }()
				return d.timed(func(ctx context.Context) []Result { return d.checkRepo(ctx, s, path) })(ctx)
			})
		}
	}
	return append(together(ctx, checks), d.unmatched(sites)...)
}

func (d doctor) logIn(ctx context.Context, s *site) []Result {
	subject := Subject("forge " + s.name)
	remedy := fmt.Sprintf("Check forges.%s. It needs %s.", s.name, TokenAdvice(s.config.Kind))
	var self forge.User
	var err error
	if s.forge, err = d.NewForge(s.config); err == nil {
		self, err = s.forge.Self(ctx)
	}
	if err != nil {
		return []Result{subject.Fail("cannot log in at "+s.config.URL, Remedy(err, remedy)).Because(err)}
	}
	results := []Result{subject.OK("logged in at %s as %s", s.config.URL, self.Login)}
	results = append(results, checkExpiry(ctx, s.forge, subject, "forges."+s.name+".token")...)
	results = append(results, d.findRepos(ctx, s, subject, remedy)...)
	if s.config.WebhookSecret == "" {
		results = append(results, d.withoutWebhook(subject, s.name))
	}
	return results
}

// findRepos finds the same repositories as the poll: those that the forge lists, and those that an entry names without
// a glob.
func (d doctor) findRepos(ctx context.Context, s *site, subject Subject, remedy string) []Result {
	repos, err := s.forge.Repos(ctx)
	globs := false
	for _, entry := range d.entriesInScope() {
		switch {
		case entry.Forge != "" && entry.Forge != s.name:
		case config.IsGlob(entry.Match):
			globs = true
		case !slices.ContainsFunc(repos, func(r forge.Repo) bool { return strings.EqualFold(r.Path, entry.Match) }):
			if _, err := s.forge.Access(ctx, entry.Match); !errors.Is(err, forge.ErrNotFound) {
				repos = append(repos, forge.Repo{Path: entry.Match})
			}
		}
	}
	for _, repo := range repos {
		if entry, served := d.Config.Repo(s.name, repo.Path); served && d.inScope(entry) {
			s.repos = append(s.repos, repo.Path)
		}
	}
	slices.Sort(s.repos)
	s.listed = err == nil || !globs
	switch {
	case !s.listed:
		remedy += " Or name each repository in full under repos."
		return []Result{subject.Fail("the poll cannot list repositories", Remedy(err, remedy)).Because(err)}
	case err != nil:
		const text = "the poll cannot list repositories, and finds only those named in full"
		return []Result{subject.Warn(text, Remedy(err, remedy)).Because(err)}
	}
	return nil
}

// unmatched finds the entries under repos that serve nothing.
func (d doctor) unmatched(sites []*site) (results []Result) {
	for _, entry := range d.entriesInScope() {
		alone := config.Server{Repos: []config.Repo{entry}}
		mayServe := slices.ContainsFunc(sites, func(s *site) bool {
			matches := func(path string) bool {
				_, served := alone.Repo(s.name, path)
				return served
			}
			return !s.listed && (entry.Forge == "" || entry.Forge == s.name) || slices.ContainsFunc(s.repos, matches)
		})
		if !mayServe {
			results = append(results, Subject(entry.Match).Fail("matches no repository that the token is a member of",
				"Give the bot's account write access to it, or correct `match` under repos."))
		}
	}
	return results
}

func (d doctor) checkRepo(ctx context.Context, s *site, path string) []Result {
	repo, _ := d.Config.Repo(s.name, path)
	results := []Result{Rights(ctx, s.forge, s.config.Kind, path)}
	if results[0].Status == OK {
		results = append(results, d.checkClone(ctx, s, path)...)
		results = append(results, MergeGate(ctx, s.forge, path, repo)...)
		results = append(results, d.checkRootSettings(ctx, s, path, repo)...)
	}
	if s.config.WebhookSecret != "" {
		results = append(results, d.checkWebhook(ctx, s, path))
	}
	results = append(results, leakedToken(s.config.Token, path, repo)...)
	return append(results, d.checkStateTokens(ctx, s, path, repo)...)
}

// Rights checks that a token may do the bot's work in a repository.
func Rights(ctx context.Context, f forge.Admin, kind, path string) Result {
	subject := Subject(path)
	remedy := "Use " + TokenAdvice(kind) + "."
	switch access, err := f.Access(ctx, path); {
	case errors.Is(err, forge.ErrNotFound):
		return subject.Fail("does not exist, or is hidden from the token",
			"Check the path, and give the token's account write access.")
	case err != nil:
		return subject.Fail("the token's rights cannot be read", Remedy(err, remedy)).Because(err)
	case len(access.MissingScopes) > 0:
		return subject.Fail("the token lacks "+strings.Join(access.MissingScopes, ", "), remedy)
	case !access.Write:
		return subject.Fail("the token may only read",
			"Give its account write access, which on GitLab is the role Developer.")
	}
	return subject.OK("the token may comment and set statuses")
}

// checkClone sends the first HTTP request of a git fetch. It returns no result if that succeeds.
func (d doctor) checkClone(ctx context.Context, s *site, path string) []Result {
	remote, err := s.forge.Remote(ctx, path, 0)
	if err == nil {
		var status int
		refs := remote.URL + "/info/refs?service=git-upload-pack"
		status, err = d.status(ctx, http.MethodGet, refs, remote.Authorization)
		if status == http.StatusOK {
			return nil
		} else if err == nil {
			err = fmt.Errorf("HTTP %d from %s", status, remote.URL)
		}
	}
	remedy := "Allow git over HTTP on the Git host, and let the token read the code. " +
		"Redirects are not followed, so set `url` to the Git host's final address."
	return []Result{Subject(path).Fail("cannot be fetched", Remedy(err, remedy)).Because(err)}
}

func leakedToken(token, path string, repo config.Repo) (results []Result) {
	given := map[string]string{"state_token": repo.StateToken, "state_read_token": repo.StateReadToken}
	for name, value := range repo.Env {
		given["env."+name] = value
	}
	for i, module := range repo.ModuleTokens {
		given[fmt.Sprintf("module_tokens[%d]", i)] = module.Token
	}
	for _, key := range sortedKeys(given) {
		if token != "" && strings.Contains(given[key], token) {
			text := key + " is the bot's own token, so a plan could write planwarden's comments and statuses"
			results = append(results, Subject(path).Warn(text, "Use a separate token there."))
		}
	}
	return results
}
