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

// WebhookURL is where the forge of a name delivers to.
func WebhookURL(publicURL, forgeName string) string { return publicURL + "/webhooks/" + forgeName }

// webhookFault says what keeps a webhook from doing its job, or returns "".
func webhookFault(hook forge.Webhook) string {
	switch {
	case len(hook.MissingEvents) > 0:
		return "it does not send " + strings.Join(hook.MissingEvents, ", ")
	case !hook.Active && hook.Trouble == "":
		return "it is switched off"
	}
	return hook.Trouble
}

func (d doctor) withoutWebhook(subject Subject, name string) Result {
	text := fmt.Sprintf("has no webhook_secret, so only the sweep finds work, every %s", d.Config.Poll)
	if d.Config.Poll > time.Minute {
		return subject.Warn(text, fmt.Sprintf("Set `poll: 15s`, or add a webhook for %s with `planwarden setup --public-url URL`.", name))
	}
	return subject.OK("%s", text)
}

func (d doctor) checkWebhook(ctx context.Context, s *site, path string) Result {
	subject, want := Subject(path), WebhookURL(d.Config.PublicURL, s.name)
	hooks, err := s.forge.Webhooks(ctx, path)
	lent := errors.Is(err, forge.ErrNotAdmin) && d.AdminToken != "" && d.AdminForge == s.name
	if lent {
		var admin forge.Forge
		if admin, err = d.NewForge(config.Forge{Kind: s.config.Kind, URL: s.config.URL, Token: d.AdminToken}); err == nil {
			hooks, err = admin.Webhooks(ctx, path)
		}
	}
	if errors.Is(err, forge.ErrNotAdmin) && !lent {
		return subject.Skip("the bot's token may not see webhooks", "To check the webhook, lend an administrator's token in PLANWARDEN_FORGE_ADMIN_TOKEN.")
	} else if err != nil {
		return subject.Fail("its webhooks cannot be listed", Remedy(err, "Lend the token of one of the repository's administrators.")).Because(err)
	}
	repair := fmt.Sprintf("Run `planwarden setup --repo %s/%s --reset-webhook`", s.config.URL, path)
	if d.Config.PublicURL == "" {
		repair += " with --public-url"
	}
	// Without public_url, want is only the end of the address.
	i := slices.IndexFunc(hooks, func(hook forge.Webhook) bool { return strings.HasSuffix(hook.URL, want) })
	if i < 0 {
		return subject.Fail("no webhook of its own points at "+want, repair+", unless its group or organization has one.")
	}
	if fault := webhookFault(hooks[i]); fault != "" {
		return subject.Fail("the webhook does not work: "+fault, repair+", then send a test delivery from the forge.")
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
		"Start `planwarden serve`, and see that this address leads to "+d.Config.Listen+".").Because(err)}
}
