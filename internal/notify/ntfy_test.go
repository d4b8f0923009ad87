package notify

import (
	"fmt"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/support/retry"
	"github.com/planwarden/planwarden/internal/testbed/chat"
)

func TestRealNtfyShowsTextAsItIs(t *testing.T) {
	server := chat.StartNtfy(t, "visitor-request-limit-burst: 1000")
	const encoded = "=?UTF-8?B?aHR0cHM6Ly9ldmlsLmV4YW1wbGUuY29t?="
	messages := append([]Message{news, {Event: Applied}, {Event: Applied, Title: encoded, Lines: []string{"x"}}},
		hostile()...)
	for _, m := range messages {
		if err := send(t, config.Chat{Kind: config.Ntfy, URL: server.URL("infra")}, m); err != nil {
			t.Fatalf("%v, for %.300q", err, m.Title)
		}
	}
	got := server.Notifications("infra")
	if len(got) != len(messages) {
		t.Fatalf("%d of %d messages arrived", len(got), len(messages))
	}
	want := fmt.Sprintf("{Apply failed gone: module.vm.web_01 %s 4 [{infra/prod #42 %[1]s} {Ticket %s}] }",
		news.URL, news.TicketURL)
	if fmt.Sprint(got[0]) != want || got[1].Message != "planwarden: applied" || got[1].Priority > 3 {
		t.Errorf("got %+v", got[:2])
	}
	for _, n := range got {
		if text := n.Title + n.Message; strings.Contains(text, "://") || strings.Contains(text, "www.") ||
			n.ContentType != "" {
			t.Errorf("a link or markup is in %.300q", text)
		}
	}
}

func TestRealNtfyLoginsAndLimits(t *testing.T) {
	const token = "tk_hunter2hunter2hunter2hunter20"
	// What `ntfy user hash` makes of "hunter2".
	const hash = "$2a$10$cgc6teVwCGXhjSFoEaDLqeOOIleissz4aLUxOtBHaKuGP.Yl3csHi"
	server := chat.StartNtfy(t, fmt.Sprintf(`auth-file: users.db
auth-default-access: read-only
auth-users: ["bot:%s:admin"]
auth-tokens: ["bot:%s"]
visitor-message-daily-limit: 2`, hash, token))
	topic := server.URL("infra")
	for _, to := range []config.Chat{{URL: topic}, {URL: topic, Token: token[:31] + "1"}} {
		to.Kind = config.Ntfy
		if err := send(t, to, news); !retry.IsFinal(err) || !strings.Contains(err.Error(), "may write to the topic") ||
			strings.Contains(err.Error(), "hunter2") {
			t.Errorf("without a login: %v", err)
		}
	}
	withToken := config.Chat{Kind: config.Ntfy, URL: topic, Token: token}
	for _, to := range []config.Chat{withToken,
		{Kind: config.Ntfy, URL: strings.Replace(topic, "//", "//bot:hunter2@", 1)}} {
		if err := send(t, to, news); err != nil {
			t.Fatal(err)
		}
	}
	if err := send(t, withToken, news); retry.Wait(err) != ntfyDailyWait {
		t.Errorf("past the daily limit: %v", err)
	}

	busy := config.Chat{
		Kind: config.Ntfy,
		URL:  chat.StartNtfy(t, "visitor-request-limit-burst: 1\nvisitor-request-limit-replenish: 1h").URL("infra"),
	}
	if first, second := send(t, busy, news), send(t, busy, news); first != nil || retry.Wait(second) != ntfyRefill {
		t.Errorf("past the allowance: %v, then %v", first, second)
	}
}
