package doctor

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/forge"
)

// WebhookURL returns the URL that the named forge sends its webhook requests to.
func WebhookURL(publicURL, forgeName string) string { return publicURL + "/webhooks/" + forgeName }

// Interval writes a duration as the configuration does: 5m, and not 5m0s.
func Interval(d time.Duration) string {
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(d.String())
}

// webhookFault says what keeps a webhook from doing its job, or returns "".
func webhookFault(hook forge.Webhook) string {
	switch {
	case len(hook.MissingEvents) > 0:
		return "it does not send " + strings.Join(hook.MissingEvents, ", ")
	case !hook.Active && hook.Problem == "":
		return "it is switched off"
	}
	return hook.Problem
}

func (d doctor) withoutWebhook(subject Subject, name string) Result {
	text := "has no webhook_secret, so changes are found only by polling, every " + Interval(d.Config.Poll)
	if d.Config.Poll > time.Minute {
		remedy := "Set `poll: 15s`, or add a webhook for " + name + " with `planwarden setup --public-url URL`."
		return subject.Warn(text, remedy)
	}
	return subject.OK("%s", text)
}

func (d doctor) checkWebhook(ctx context.Context, s *site, path string) Result {
	subject := Subject(path)
	want := WebhookURL(d.Config.PublicURL, s.name)
	hooks, err := s.forge.Webhooks(ctx, path)
	asAdmin := errors.Is(err, forge.ErrNotAdmin) && d.AdminToken != "" && d.AdminForge == s.name
	if asAdmin {
		var admin forge.Forge
		admin, err = d.NewForge(config.Forge{Kind: s.config.Kind, URL: s.config.URL, Token: d.AdminToken})
		if err == nil {
			hooks, err = admin.Webhooks(ctx, path)
		}
	}
	if errors.Is(err, forge.ErrNotAdmin) && !asAdmin {
		return subject.Skip("the bot's token may not see webhooks",
			"To check the webhook, put an administrator's token in PLANWARDEN_FORGE_ADMIN_TOKEN.")
	} else if err != nil {
		remedy := Remedy(err, "Use the token of one of the repository's administrators.")
		return subject.Fail("its webhooks cannot be listed", remedy).Because(err)
	}
	repair := fmt.Sprintf("Run `planwarden setup --repo %s/%s --reset-webhook`", s.config.URL, path)
	if d.Config.PublicURL == "" {
		repair += " with --public-url"
	}
	// Without public_url, want is only the end of the address.
	i := slices.IndexFunc(hooks, func(hook forge.Webhook) bool { return strings.HasSuffix(hook.URL, want) })
	if i < 0 {
		return subject.Fail("has no webhook that points at "+want,
			repair+", unless its group or organization has one.")
	}
	if fault := webhookFault(hooks[i]); fault != "" {
		return subject.Fail("the webhook does not work: "+fault, repair+", then send a test event from the Git host.")
	}
	return subject.OK("the webhook sends every event that is needed to %s", want)
}

// checkPublicURL only warns, since the service may not be started yet.
func (d doctor) checkPublicURL(ctx context.Context) []Result {
	const subject Subject = "public_url"
	if d.Config.PublicURL == "" {
		return nil
	}
	status, err := d.status(ctx, http.MethodGet, d.Config.PublicURL+"/healthz", "")
	if status == http.StatusOK {
		return []Result{subject.OK("%s answers", d.Config.PublicURL)}
	} else if err == nil {
		err = fmt.Errorf("HTTP %d for /healthz", status)
	}
	return []Result{subject.Warn("planwarden does not answer at "+d.Config.PublicURL,
		"Start `planwarden serve`, and check that this address leads to "+d.Config.Listen+".").Because(err)}
}
