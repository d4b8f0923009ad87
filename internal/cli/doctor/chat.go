package doctor

import (
	"context"
	"net/http"
	"net/url"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/notify"
)

func (d doctor) chatChecks() (checks []check) {
	seen := map[string]bool{}
	for _, entry := range d.entries() {
		for _, chat := range entry.Chat {
			if !seen[chat.Destination()] {
				seen[chat.Destination()] = true
				checks = append(checks, d.timed(func(ctx context.Context) []Result {
					return []Result{d.checkChat(ctx, of("chat "+chat.Kind, entry), chat)}
				}))
			}
		}
	}
	return checks
}

func (d doctor) checkChat(ctx context.Context, subject Subject, chat config.Chat) Result {
	const remedy = "Compare this entry with the settings in your chat service. " +
		"docs/chat.md says where to find each value."
	if d.SendMessage {
		message := notify.Message{ID: randomHex(16), Event: "test", Title: testTitle, Time: time.Now().UTC()}
		if err := notify.NewSender(d.Client).Send(ctx, chat, message); err != nil {
			return subject.Fail("the message was not accepted", Remedy(err, remedy)).Because(err)
		}
		return subject.OK("accepted a test message")
	}
	// Only the host is contacted: the rest of the URL is the secret, and any request to it might post a message.
	address, err := url.Parse(chat.URL)
	if err != nil {
		return subject.Fail("its url cannot be read", remedy)
	}
	d = d.trusting(chat.CACerts)
	if _, err := d.status(ctx, http.MethodHead, address.Scheme+"://"+address.Host+"/", ""); err != nil {
		return subject.Fail(address.Host+" cannot be reached", Remedy(err, remedy)).Because(err)
	}
	return subject.OK("%s can be reached; --send-message tries the whole address", address.Host)
}
