package setup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/cli/doctor"
	"github.com/planwarden/planwarden/internal/config"
)

// findRepo works out the forge and the repository's path.
func (s *session) findRepo(ctx context.Context) (err error) {
	if s.Kind != "" && !slices.Contains(kinds, s.Kind) {
		return fmt.Errorf("--forge must be one of %s; the Git host's address goes in --url", strings.Join(kinds, ", "))
	}
	if s.URL, err = siteURL(s.URL); err != nil {
		return fmt.Errorf("--url: %w", err)
	}
	accept := func(answer string) error { return s.locate(ctx, answer) }
	switch only := s.onlyRepo(); {
	case s.Repo != "":
		return accept(s.Repo)
	case only != "" && s.Prompter == nil:
		return accept(only)
	default:
		return s.ask(question{
			missing: "no repository: give its address with --repo",
			prompt:  "Repository's web or clone URL", preset: only, accept: accept,
		})
	}
}

// onlyRepo returns the one repository that the configuration serves, or "".
func (s *session) onlyRepo() string {
	if len(s.before.Repos) == 1 && !config.IsGlob(s.before.Repos[0].Match) {
		return s.before.Repos[0].Match
	}
	return ""
}

func (s *session) locate(ctx context.Context, text string) error {
	pasted, err := parseAddress(text)
	if err != nil {
		return err
	}
	if s.site, err = s.findSite(ctx, pasted); err != nil {
		return err
	}
	segments, onSite := pasted.under(s.site.url)
	if !onSite && !pasted.ssh { // SSH may have a host name of its own.
		return fmt.Errorf("the repository is not on %s: leave --url out, or give --repo as a path", s.site.url)
	}
	s.path, err = repoPath(s.site.kind, segments)
	return err
}

func (s *session) findSite(ctx context.Context, pasted address) (site, error) {
	if known := s.knownSites(pasted); len(known) == 1 {
		return known[0], nil
	}
	given := site{s.Kind, s.URL}
	if given.url == "" && pasted.origin == "" {
		// No site is assumed, since the token would be sent there.
		err := s.ask(question{
			missing: "a path does not identify the Git host: give the whole address with --repo, or add --url",
			prompt:  "The Git host's address, such as https://git.example.com",
			accept: func(answer string) (err error) {
				given.url, err = siteURL(cmp.Or(answer, "?")) // "?" makes an empty answer invalid.
				return err
			},
		})
		if err != nil {
			return site{}, err
		}
	}
	if given.kind != "" && given.url != "" {
		return given, nil
	}
	candidates := pasted.sites()
	if given.url != "" {
		candidates = []string{given.url}
	}
	found, err := identify(ctx, s.client, candidates)
	if err != nil {
		remedy := doctor.Remedy(err, "Check the address.")
		how := "with --ca-file"
		if s.Customer != "" {
			how = "as ca_file in " + s.File // With --customer, the flag applies only to the customer.
		}
		remedy = strings.Replace(remedy, "as ca_file", how, 1)
		return site{}, s.explained(doctor.Subject(candidates[0]).Fail("cannot be reached", remedy).Because(err))
	}
	found = site{cmp.Or(given.kind, found.kind), cmp.Or(found.url, candidates[0])}
	if found.kind != "" {
		return found, nil
	}
	err = s.ask(question{
		missing: "cannot detect which kind of Git host " + found.url + " is: give --forge and --url",
		prompt:  "Which kind of Git host is it? " + strings.Join(kinds, ", "),
		accept: func(answer string) error {
			found.kind = strings.ToLower(answer)
			if !slices.Contains(kinds, found.kind) {
				return errors.New("expected one of " + strings.Join(kinds, ", "))
			}
			return nil
		},
	})
	return found, err
}

// knownSites lists the configured sites that the address and the flags allow.
func (s *session) knownSites(pasted address) (sites []site) {
	for _, f := range s.before.Forges {
		_, onSite := pasted.under(f.URL)
		known := site{f.Kind, f.URL}
		fitsFlags := known == site{cmp.Or(s.Kind, f.Kind), cmp.Or(s.URL, f.URL)}
		if onSite && fitsFlags && !slices.Contains(sites, known) {
			sites = append(sites, known)
		}
	}
	return sites
}

// siteURL checks a site's address, and removes its final slash. It accepts "".
func siteURL(text string) (string, error) {
	u, err := url.Parse(text)
	isWeb := err == nil && u.Host != "" && (u.Scheme == "https" || u.Scheme == "http")
	if text != "" && (!isWeb || u.User != nil || strings.ContainsAny(text, "?#$")) {
		return "", errors.New("expected an address that starts with https:// or http://, without a login or a query")
	}
	return strings.TrimRight(text, "/"), nil
}

// askPreferences asks about approvals and the public URL, unless the flags or the configuration give the answers.
func (s *session) askPreferences(context.Context) (err error) {
	if s.PublicURL, err = siteURL(s.PublicURL); err != nil {
		return fmt.Errorf("--public-url: %w", err)
	}
	if s.ownEntry() >= 0 {
		return nil
	}
	if s.Approvals == nil {
		err = s.ask(question{
			missing: "say whether anyone else approves: give --approvals 1, or --approvals 0 if you work alone",
			prompt:  "Must someone else approve before an apply?", preset: "yes",
			accept: func(answer string) error {
				yes, err := yesOrNo(answer)
				if err != nil {
					return errors.New("expected yes, or no if you work alone")
				}
				s.Approvals = new(0)
				if yes {
					s.Approvals = new(1)
				}
				return nil
			},
		})
		// The public URL is optional, so it is asked for only together with the approvals.
		if err == nil && s.PublicURL == "" && s.before.PublicURL == "" {
			err = s.ask(question{
				intro: "If the Git host can reach this machine, a webhook lets planwarden answer at once. " +
					"Otherwise it polls.",
				prompt: "planwarden's public URL, or Enter for none",
				accept: func(answer string) (err error) {
					s.PublicURL, err = siteURL(answer)
					return err
				},
			})
		}
	}
	return err
}
