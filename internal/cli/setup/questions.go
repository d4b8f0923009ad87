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
		return fmt.Errorf("--forge must be one of %s; the forge's address goes in --url", strings.Join(kinds, ", "))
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
		return s.ask(question{missing: "no repository: give its address with --repo", prompt: "Repository's web or clone URL", preset: only, accept: accept})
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
			missing: "a path does not tell the forge: give the whole address with --repo, or add --url", prompt: "The forge's address, such as https://git.example.com",
			accept: func(answer string) (err error) { given.url, err = siteURL(cmp.Or(answer, "?")); return err },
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
			how = "as ca_file in " + s.File // The flag would make it the customer's.
		}
		remedy = strings.Replace(remedy, "as ca_file", how, 1)
		return site{}, s.explained(doctor.Subject(candidates[0]).Fail("cannot be reached", remedy).Because(err))
	}
	if found = (site{cmp.Or(given.kind, found.kind), cmp.Or(found.url, candidates[0])}); found.kind != "" {
		return found, nil
	}
	err = s.ask(question{
		missing: found.url + " does not tell which forge it is: give --forge and --url", prompt: "Which forge is it? " + strings.Join(kinds, ", "),
		accept: func(answer string) error {
			if found.kind = strings.ToLower(answer); !slices.Contains(kinds, found.kind) {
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
		if known := (site{f.Kind, f.URL}); onSite && known == (site{cmp.Or(s.Kind, f.Kind), cmp.Or(s.URL, f.URL)}) && !slices.Contains(sites, known) {
			sites = append(sites, known)
		}
	}
	return sites
}

// siteURL checks a site's address, and takes its final slash off. It lets "" pass.
func siteURL(text string) (string, error) {
	u, err := url.Parse(text)
	if text != "" && (err != nil || u.Host == "" || u.Scheme != "https" && u.Scheme != "http" || u.User != nil || strings.ContainsAny(text, "?#$")) {
		return "", errors.New("expected an address that starts with https:// or http://, without a login or a query")
	}
	return strings.TrimRight(text, "/"), nil
}

// askHabits asks what the configuration does not say yet.
func (s *session) askHabits(context.Context) (err error) {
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
		// Whoever gave every answer as a flag is not asked this either.
		if err == nil && s.PublicURL == "" && s.before.PublicURL == "" {
			err = s.ask(question{
				intro:  "If the forge can reach this host, a webhook makes answers immediate. Otherwise planwarden polls.",
				prompt: "planwarden's public URL, or Enter for none",
				accept: func(answer string) (err error) { s.PublicURL, err = siteURL(answer); return err },
			})
		}
	}
	return err
}
