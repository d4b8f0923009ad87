package doctor

import (
	"context"
	"errors"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/forge/forgestate"
)

func (d doctor) checkStateTokens(ctx context.Context, s *site, path string, repo config.Repo) (results []Result) {
	for _, t := range []forgestate.Token{{Value: repo.StateToken}, {Value: repo.StateReadToken, ForReading: true}} {
		switch {
		case t.Value == "":
		case s.config.Kind == config.GitLab:
			results = append(results, d.checkGitLabStateToken(ctx, s, path, t)...)
		case s.config.Kind == config.Gitea:
			results = append(results, d.checkGiteaStateToken(ctx, s, path, t))
		}
	}
	return results
}

func (d doctor) checkGitLabStateToken(ctx context.Context, s *site, path string, t forgestate.Token) []Result {
	var access forge.Access
	f, err := d.NewForge(config.Forge{Kind: s.config.Kind, URL: s.config.URL, Token: t.Value})
	if err == nil {
		access, err = f.Access(ctx, path)
	}
	mayWrite := access.Admin && len(access.MissingScopes) == 0
	enough := mayWrite || t.ForReading && access.Write
	subject := Subject(path)
	remedy := "Use " + t.Advice(config.GitLab) + "."
	switch {
	case errors.Is(err, forge.ErrNotFound):
		text := t.Setting() + " cannot see the project, so the engine would treat its states as empty"
		return []Result{subject.Fail(text, remedy)}
	case err != nil || !enough:
		return []Result{subject.Fail(t.Setting()+" may not "+stateDuty(t), Remedy(err, remedy)).Because(err)}
	}
	expiry := checkExpiry(ctx, f, subject, t.Setting())
	return append([]Result{judgeStateToken(subject, config.GitLab, t, mayWrite)}, expiry...)
}

func (d doctor) checkGiteaStateToken(ctx context.Context, s *site, path string, t forgestate.Token) Result {
	subject := Subject(path)
	state := forgestate.State{
		Site: forgestate.Site{Kind: s.config.Kind, URL: s.config.URL}, Path: path, Token: t, Client: d.Client,
	}
	if err := state.CheckGiteaToken(ctx, !t.ForReading); err != nil {
		// The error includes the remedy, unless the forge cannot be reached.
		return subject.Fail(t.Setting()+" cannot "+stateDuty(t), Remedy(err, "")).Because(err)
	}
	mayWrite := !t.ForReading || state.CheckGiteaToken(ctx, true) == nil
	return judgeStateToken(subject, config.Gitea, t, mayWrite)
}

// stateDuty says what a token must be able to do.
func stateDuty(t forgestate.Token) string {
	if t.ForReading {
		return "read state"
	}
	return "lock and write state"
}

func judgeStateToken(subject Subject, kind string, t forgestate.Token, mayWrite bool) Result {
	if t.ForReading && mayWrite {
		return subject.Warn(t.Setting()+" may also write state, and every plan gets it", "Use "+t.Advice(kind)+".")
	}
	return subject.OK("%s may %s", t.Setting(), stateDuty(t))
}
