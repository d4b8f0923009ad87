package setup

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/cli/doctor"
	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/forge"
)

const webhook doctor.Subject = "webhook"

// setWebhook creates or updates the webhook. A failure does not stop setup, because polling works without a webhook.
func (s *session) setWebhook(ctx context.Context) error {
	if s.after.PublicURL == "" {
		if s.account.WebhookSecret != "" {
			s.out.Print(webhook.Skip("left as it is, since there is no public_url",
				"To check and set it, add --public-url URL."))
		} else {
			const text = "not used, so no open port is needed: planwarden polls every %s. " +
				"To add one, use --public-url URL"
			s.out.Print(webhook.OK(text, doctor.Interval(s.after.Poll)))
		}
		return nil
	}
	result, err := s.convergeWebhook(ctx, s.forge)
	if errors.Is(err, forge.ErrNotAdmin) {
		if err := s.askAdminToken(); err != nil {
			return err
		}
		result, err = s.unseenWebhook(), nil
		if s.AdminToken != "" {
			var admin forge.Forge
			admin, err = s.NewForge(config.Forge{Kind: s.site.kind, URL: s.site.url, Token: s.AdminToken}, s.client)
			if err == nil {
				result, err = s.convergeWebhook(ctx, admin)
			}
		}
	}
	if err != nil {
		result = webhook.Fail("could not be set", s.manualWebhook().Remedy).Because(err)
	}
	s.out.Print(result)
	if directListen(s.after.PublicURL) == "" && s.before.PublicURL == "" {
		s.out.Print(webhook.Skip("planwarden itself speaks plain HTTP, at "+s.after.Listen,
			"Set up a reverse proxy that forwards "+s.after.PublicURL+" to that address."))
	}
	return nil
}

// askAdminToken asks only when the webhook is known to need setting.
func (s *session) askAdminToken() error {
	if s.AdminToken != "" || s.Prompter == nil || !s.webhookNeedsSetting() {
		return nil
	}
	return s.ask(question{
		intro:  "Only an administrator of the repository may set a webhook. Their token is used once, and not stored.",
		prompt: "Their token, or Enter to do it by hand", secret: true,
		accept: func(token string) error {
			s.AdminToken = token
			s.hide(token)
			return nil
		},
	})
}

// webhookNeedsSetting reports whether the configuration alone shows that the webhook is missing or out of date.
func (s *session) webhookNeedsSetting() bool {
	_, wasServed := s.before.Repo(s.name, s.path)
	return !wasServed || s.webhookIsStale()
}

// webhookIsStale reports whether an existing webhook must be set again, because its address or secret is out of date.
func (s *session) webhookIsStale() bool {
	return s.ResetWebhook || s.before.PublicURL != s.after.PublicURL || s.before.Forges[s.name].WebhookSecret == ""
}

func (s *session) convergeWebhook(ctx context.Context, admin forge.Admin) (doctor.Result, error) {
	hooks, err := admin.Webhooks(ctx, s.path)
	if err != nil {
		return doctor.Result{}, err
	}
	want := doctor.WebhookURL(s.after.PublicURL, s.name)
	var ours forge.Webhook
	for _, url := range []string{doctor.WebhookURL(s.before.PublicURL, s.name), want} {
		if i := slices.IndexFunc(hooks, func(hook forge.Webhook) bool { return hook.URL == url }); i >= 0 {
			ours = hooks[i]
		}
	}
	if ours.URL == want && ours.Active && len(ours.MissingEvents) == 0 && !s.webhookIsStale() {
		if ours.Problem != "" {
			remedy := "Check that the Git host can reach " + want + ". To set the webhook again, add --reset-webhook."
			return webhook.Warn("exists, but "+ours.Problem, remedy), nil
		}
		return webhook.OK("points at %s already", want), nil
	}
	done := "updated"
	if ours.URL == "" {
		done = "created"
	}
	err = admin.PutWebhook(ctx, s.path, ours.ID, want, s.after.Forges[s.name].WebhookSecret)
	return webhook.OK("%s, pointing at %s", done, want), err
}

// unseenWebhook returns the result for a token that may not list webhooks.
func (s *session) unseenWebhook() doctor.Result {
	if s.webhookNeedsSetting() {
		return s.manualWebhook()
	}
	return webhook.Skip("not checked, since the bot's token may not see webhooks",
		"To check the webhook, put an administrator's token in PLANWARDEN_FORGE_ADMIN_TOKEN.\n"+
			"For the steps to set it by hand, add --reset-webhook.")
}

func (s *session) manualWebhook() doctor.Result {
	secret := "the value of forges." + s.name + ".webhook_secret"
	if file := filepath.Join(secretsDir, s.name+"-webhook-secret"); strings.Contains(s.document.text, file) {
		secret = "what is in " + filepath.Join(filepath.Dir(s.File), file)
	}
	form := map[string]struct{ page, kind, events string }{
		config.GitLab: {"/-/hooks", "", "Push events, Comments, Merge request events, Pipeline events"},
		config.GitHub: {"/settings/hooks/new", "\n  Type    application/json",
			"Pushes, Pull requests, Pull request reviews, Issue comments"},
		config.Gitea: {"/settings/hooks/gitea/new", "", "Push, Delete, Pull Request, Pull Request Comment, " +
			"Pull Request Reviewed, Pull Request Synchronized"},
	}[s.site.kind]
	text := fmt.Sprintf("the bot's token may not see or set it; without a webhook, planwarden polls every %s",
		doctor.Interval(s.after.Poll))
	return webhook.Warn(text, strings.Join([]string{
		"Run setup again with an administrator's token in PLANWARDEN_FORGE_ADMIN_TOKEN, or add it by hand:",
		"  Page    " + s.site.url + "/" + s.path + form.page,
		"  URL     " + doctor.WebhookURL(s.after.PublicURL, s.name) + form.kind,
		"  Secret  " + secret,
		"  Events  " + form.events,
		"If it exists already, edit it instead of adding a second one.",
	}, "\n"))
}
