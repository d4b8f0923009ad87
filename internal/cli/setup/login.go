package setup

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/planwarden/planwarden/internal/cli/doctor"
	"github.com/planwarden/planwarden/internal/config"
)

// logIn finds a token that may work in the repository, and the forge's entry that it belongs in.
func (s *session) logIn(ctx context.Context) error {
	var failure error
	for _, name := range slices.Sorted(maps.Keys(s.before.Forges)) {
		account := s.before.Forges[name]
		if s.site != (site{account.Kind, account.URL}) {
			continue
		}
		s.name = name
		if _, served := s.before.Repo(name, s.path); served {
			return s.renew(ctx, account)
		}
	}
	// A new repository joins a configured forge if that forge's token has access to it. Otherwise the new token, which
	// may be for this project alone, gets its own entry under forges.
	if s.name != "" {
		account := s.before.Forges[s.name]
		failure = s.tryToken(ctx, account)
		if failure == nil {
			if s.Token != "" && s.Token != account.Token {
				text := "the token of forges." + s.name + " works for this repository, so the new one is not stored"
				s.out.Print(doctor.Subject("token").Skip(text, ""))
			}
			return nil
		}
	}
	s.name = s.site.kind
	for i := 2; s.before.Forges[s.name].Kind != ""; i++ {
		s.name = fmt.Sprint(s.site.kind, "-", i)
	}
	return s.newToken(ctx, config.Forge{Kind: s.site.kind, URL: s.site.url}, failure)
}

// renew keeps the token of a forge that serves the repository, unless another is given or it no longer works.
func (s *session) renew(ctx context.Context, account config.Forge) (failure error) {
	if account.App != nil {
		return s.tryToken(ctx, account)
	}
	if s.Token == "" {
		failure = s.tryToken(ctx, account)
		if failure == nil {
			return nil
		}
	}
	if err := s.newToken(ctx, account, failure); err != nil || s.account.Token == account.Token {
		return err
	}
	return s.checkNothingLost(ctx, account)
}

// checkNothingLost refuses a new token that reaches fewer of the served repositories than the old one.
func (s *session) checkNothingLost(ctx context.Context, old config.Forge) error {
	f, err := s.NewForge(old, s.client)
	if err != nil {
		return err
	}
	had, _ := f.Repos(ctx) // A token that has expired reaches none.
	for _, repo := range had {
		_, served := s.before.Repo(s.name, repo.Path)
		if served && doctor.Rights(ctx, s.forge, old.Kind, repo.Path).Status != doctor.OK {
			return fmt.Errorf("the new token would replace that of forges.%s, but has no access to %s: "+
				"give it access, or keep the old token", s.name, repo.Path)
		}
	}
	return nil
}

// newToken takes the given token, or asks for one. failure is why the configured token cannot be used.
func (s *session) newToken(ctx context.Context, account config.Forge, failure error) error {
	accept := func(token string) error {
		account.Token = token
		s.hide(token)
		return s.tryToken(ctx, account)
	}
	if s.Token != "" {
		return accept(s.Token)
	}
	q := question{
		missing: "no token: set PLANWARDEN_TOKEN or give --token-file", prompt: "Token", secret: true, accept: accept,
		intro: fmt.Sprintf("The bot needs %s.\nMake one at %s", doctor.TokenAdvice(s.site.kind), s.tokenPage()),
	}
	if failure != nil {
		q.missing = fmt.Sprintf("%v\nFor another token, set PLANWARDEN_TOKEN or give --token-file", failure)
		q.intro = fmt.Sprintf("The configured token cannot be used. %v\n%s", failure, q.intro)
	}
	return s.ask(q)
}

func (s *session) tokenPage() string {
	if s.site.url == "https://gitlab.com" {
		// Its Free tier has no project access tokens.
		return s.site.url + "/-/user_settings/personal_access_tokens"
	}
	return s.site.url + map[string]string{
		config.GitLab: "/" + s.path + "/-/settings/access_tokens",
		config.GitHub: "/settings/tokens",
		config.Gitea:  "/user/settings/applications",
	}[s.site.kind]
}

func (s *session) tryToken(ctx context.Context, account config.Forge) error {
	f, err := s.NewForge(account, s.client)
	if err != nil {
		return err
	}
	self, err := f.Self(ctx)
	if err != nil {
		return s.explained(doctor.Subject(account.URL).Fail("cannot log in", doctor.Remedy(err, "")).Because(err))
	}
	if rights := doctor.Rights(ctx, f, account.Kind, s.path); rights.Status != doctor.OK {
		return s.explained(rights)
	}
	s.account = account
	s.forge = f
	s.out.Print(doctor.Subject("token").OK("%s may write to %s on %s", self.Login, s.path, account.URL))
	return nil
}
