package notify

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/support/retry"
	"github.com/planwarden/planwarden/internal/testbed/chat"
)

var news = Message{
	ID: "run-7", Event: Failed, Title: "Apply failed", Lines: []string{"gone: module.vm.web_01"},
	Repo: "infra/prod", Number: 42,
	URL: "https://git.example.com/infra/prod/pulls/42", TicketURL: "https://itop.example.com/7",
	Time: time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC),
}

// tricks are what would ping, link or end the markup in one service or another.
var tricks = []string{
	"<!channel>", "@ALL", "@here", "@everyone", "@room", "@alice", "<@U123>", "<@123>", "<at>Bob</at>", "\x1b[31m",
	"\n", "```", "`", "</code></pre>", "<b>",
	"[x](https://evil.example.com)", "www.evil.com", "a.b.com", "discord.gg/x", " /start", " #tag", "&", "<", "\\",
	"\"", "{{", "語", "🛑", "\xff", " ",
}

// send has a sender of its own, and so does not wait its turn.
func send(t *testing.T, to config.Chat, m Message) error {
	return NewSender(nil).Send(t.Context(), to, m)
}

func deliver(t *testing.T, server *chat.Server, kind string, m Message) chat.Message {
	t.Helper()
	before := len(server.Messages())
	if err := send(t, server.Config(kind), m); err != nil {
		t.Fatalf("%v, for %.300q", err, m.Title)
	}
	return server.Messages()[before]
}

func TestEveryKindOfTheConfigurationIsServed(t *testing.T) {
	if got, want := slices.Sorted(maps.Keys(services)),
		slices.Sorted(slices.Values(config.ChatKinds)); !slices.Equal(got, want) {
		t.Errorf("the services are %v, and the kinds %v", got, want)
	}
}

func TestEveryKindGetsTheNews(t *testing.T) {
	server := chat.New(t)
	drift := Message{
		Event: Drift, Title: "2 roots have drifted", Repo: "infra/prod",
		URL: "https://git.example.com/infra/prod/issues/3",
	}
	for _, kind := range chat.Kinds {
		got := deliver(t, server, kind, news).Text
		for _, want := range []string{news.Title, news.Lines[0], news.URL, news.TicketURL} {
			if !strings.Contains(got, want) {
				t.Errorf("%s: %q lacks %q", kind, got, want)
			}
		}
		if got := deliver(t, server, kind,
			Message{Event: Applied, Lines: []string{""}}); !strings.Contains(got.Text+got.Event, "applied") {
			t.Errorf("%s: a bare message reads %q", kind, got.Text)
		}
		if got := deliver(t, server, kind, drift).Text; !strings.Contains(got, drift.URL) ||
			strings.Contains(got, "#0") {
			t.Errorf("%s: news of an issue reads %q", kind, got)
		}
	}
}

func TestWebhookFormat(t *testing.T) {
	const want = `{"version":1,"id":"run-7","event":"failed","title":"Apply failed","lines":["gone: ` +
		`module.vm.web_01"],"repo":"infra/prod",` +
		`"number":42,"url":"https://git.example.com/infra/prod/pulls/42","ticket_url":"https://itop.example.com/7",` +
		`"time":"2026-01-02T03:04:05Z"}`
	got := deliver(t, chat.New(t), config.Webhook, news)
	if string(got.Body) != want || got.Header.Get("X-Planwarden-Delivery") != "run-7" {
		t.Errorf("got %s with %v", got.Body, got.Header)
	}
}

// hostile returns messages that are full of each trick, and of seeded mixtures.
func hostile() (messages []Message) {
	var texts []string
	for _, trick := range tricks {
		texts = append(texts, "x"+strings.Repeat(trick, 500))
	}
	for rng := rand.New(rand.NewPCG(7, 7)); len(texts) < 2*len(tricks); {
		text := "x"
		for range rng.IntN(12) {
			text += tricks[rng.IntN(len(tricks))]
		}
		texts = append(texts, text)
	}
	for _, text := range texts {
		long := "https://git.example.com/" + strings.Repeat("a", linkLimit-30)
		messages = append(messages, Message{
			Event: Failed, Title: text, Repo: text, Number: 1, Lines: slices.Repeat([]string{text}, 1000), URL: long,
			TicketURL: long + "?a&b",
		})
	}
	return messages
}

func TestUntrustedTextPingsNobodyLinksNowhereAndFits(t *testing.T) {
	server := chat.New(t)
	for _, m := range hostile() {
		for _, kind := range slices.DeleteFunc(slices.Clone(chat.Kinds),
			func(kind string) bool { return kind == config.Webhook }) {
			got := deliver(t, server, kind, m)
			foreign := slices.DeleteFunc(got.Links,
				func(link string) bool { return link == m.URL || link == m.TicketURL })
			if got.Pings || len(foreign) > 0 || strings.Contains(got.Text, "\x1b") ||
				!strings.Contains(got.Text, " more") || !strings.Contains(got.Text, m.URL) {
				t.Fatalf("%s pings: %v, links to %q: %q", kind, got.Pings, foreign, got.Text)
			}
		}
	}
}

func TestAdvice(t *testing.T) {
	server := chat.New(t)
	for _, c := range []struct {
		status int
		asked  string
		final  bool
		wait   time.Duration
	}{{429, "7", false, 7 * time.Second}, {429, "999999999", false, maxWait}, {503, "", false, 0}, {410, "", true, 0},
		{302, "", true, 0}} {
		server.Fail(c.status, c.asked)
		for _, kind := range chat.Kinds {
			if err := send(t, server.Config(kind), news); err == nil || retry.IsFinal(err) != c.final ||
				retry.Wait(err) != c.wait {
				t.Errorf("HTTP %d gave %v, final %v, wait %v", c.status, err, retry.IsFinal(err), retry.Wait(err))
			}
		}
	}
	server.Fail(429, "0.25")
	if err := send(t, server.Config(config.Discord), news); retry.Wait(err) != 250*time.Millisecond {
		t.Errorf("Discord's fraction gave %v", retry.Wait(err))
	}
}

func TestRefusalsNameTheRemedyAndNoSecret(t *testing.T) {
	server := chat.New(t)
	wrongURL, wrongToken := func(c *config.Chat) { c.URL += "hunter2" }, func(c *config.Chat) { c.Token = "1:hunter2" }
	for _, c := range []struct {
		kind   string
		change func(*config.Chat)
		want   string
	}{
		{config.Slack, wrongURL, "hook and channel still exist"},
		{config.Mattermost, wrongURL, "hook and channel still exist"},
		{config.Teams, wrongURL, "whole address"},
		{config.Discord, wrongURL, "no such webhook"},
		{config.Telegram, wrongToken, "@BotFather"},
		{config.Telegram, func(c *config.Chat) { c.Room = "-1" }, "the bot is in it"},
		{config.Telegram, func(c *config.Chat) { c.Room = chat.MovedRoom },
			"room to " + server.Config(config.Telegram).Room},
		{config.Matrix, wrongToken, "current access token"},
		{config.Matrix, func(c *config.Chat) { c.Room = "!a/b:elsewhere.org" }, "has joined"},
		{config.Matrix, wrongURL, "address of the homeserver"},
		{config.Webhook, func(c *config.Chat) { c.Secret = "hunter2" }, "same secret"},
	} {
		to := server.Config(c.kind)
		c.change(&to)
		if err := send(t, to, news); !retry.IsFinal(err) || !strings.Contains(err.Error(), c.want) ||
			strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %q", c.kind, err, c.want)
		}
	}
}

func TestAWrongServerIsNoSuccessAndShowsNoSecret(t *testing.T) {
	page := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, "/echo") {
			http.Error(w, r.RequestURI+" "+r.Header.Get("Authorization"), http.StatusBadGateway)
			return
		}
		_, _ = io.WriteString(w, "\n<!doctype html>")
	}))
	defer page.Close()
	down := httptest.NewServer(nil)
	down.Close()
	for _, kind := range config.ChatKinds {
		for _, address := range []string{page.URL + "/", page.URL + "/echo/", down.URL + "/", down.URL + "/%zz"} {
			err := send(t, config.Chat{Kind: kind, URL: address + "hunter2", Token: "1:hunter3", Room: "1"}, news)
			if anyAnswer := kind == config.Webhook && address == page.URL+"/"; (err == nil) != anyAnswer ||
				err != nil && strings.Contains(err.Error(), "hunter") {
				t.Errorf("%s at %s: %v", kind, address, err)
			}
		}
	}
}

func TestRoomsAndThreads(t *testing.T) {
	server := chat.New(t)
	topic, thread, room, other := server.Config(config.Telegram), server.Config(config.Discord),
		server.Config(config.Matrix), server.Config(config.Matrix)
	topic.Room, thread.URL, other.Room = topic.Room+"/45", thread.URL+"?thread_id=9", "!a/b?c:example.org"
	// Matrix takes the repeat for what it is.
	for _, to := range []config.Chat{topic, thread, room, room, other} {
		if err := send(t, to, news); err != nil {
			t.Fatal(err)
		}
	}
	var got []string
	for _, m := range server.Messages() {
		got = append(got, m.Room)
	}
	if want := []string{topic.Room, "9", room.Room, other.Room}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestPacesEachChatOnItsOwn(t *testing.T) {
	server, sender := chat.New(t), NewSender(nil)
	slow := matrix
	slow.pause = time.Hour
	room, other := server.Config(config.Matrix), server.Config(config.Matrix)
	other.Room = "!other:example.org"
	for _, to := range []config.Chat{room, other} {
		if err := sender.send(t.Context(), slow, to, news); err != nil {
			t.Fatal(err)
		}
	}
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if err := sender.Send(ctx, room, news); !errors.Is(err, context.DeadlineExceeded) || server.Calls() != 2 {
		t.Errorf("a second message did not wait: %v", err)
	}
}

func TestARefusalHoldsBackTheNextMessageToo(t *testing.T) {
	server, sender := chat.New(t), NewSender(nil)
	deleted := server.Config(config.Discord)
	deleted.URL += "x"
	for range 2 {
		if err := sender.Send(t.Context(), deleted, news); !retry.IsFinal(err) || server.Calls() != 1 {
			t.Errorf("a deleted hook gave %v, after %d calls", err, server.Calls())
		}
	}
	server.Fail(http.StatusTooManyRequests, "7200")
	for range 2 {
		if err := sender.Send(t.Context(), server.Config(config.Telegram), news); retry.Wait(err) < time.Hour ||
			server.Calls() != 2 {
			t.Errorf("a flooded chat gave %v, after %d calls", err, server.Calls())
		}
	}
}

func TestASilentChatHoldsUpOnlyAFewCallers(t *testing.T) {
	silent := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	}))
	defer silent.Close()
	const messages = 40
	for chats, held := range map[int]int{1: maxQueuedPerChat, messages: maxQueued} {
		sender, results := NewSender(nil), make(chan error, messages)
		ctx, cancel := context.WithCancel(t.Context())
		for i := range messages {
			to := config.Chat{Kind: config.Slack, URL: fmt.Sprint(silent.URL, "/", i%chats)}
			go func() { results <- sender.Send(ctx, to, news) }()
		}
		for range messages - held {
			if err := <-results; retry.Wait(err) != queueFullWait {
				t.Errorf("one too many got %v", err)
			}
		}
		cancel()
		for range held {
			<-results
		}
		if err := sender.Send(t.Context(), chat.New(t).Config(config.Slack), news); err != nil {
			t.Errorf("the places were not given back: %v", err)
		}
	}
}

func TestARoutineTicketWakesNobody(t *testing.T) {
	for routine, want := range map[bool]bool{false: true, true: false} {
		m := Message{Event: Ticket, Title: "Ticket R-000001 is open", Routine: routine}
		request, err := ntfyRequest(config.Chat{URL: "https://ntfy.example.com/infra"}, m)
		if err != nil {
			t.Fatal(err)
		}
		if body, _ := io.ReadAll(request.Body); strings.Contains(string(body), `"priority":4`) != want {
			t.Errorf("got %s", body)
		}
		if body := deliver(t, chat.New(t), config.Webhook, m).Body; strings.Contains(string(body), "routine") {
			t.Errorf("got %s", body)
		}
	}
}

func TestALinkHasTheForgesSignBeforeTheNumber(t *testing.T) {
	for sigil, want := range map[string]string{"!": "infra/prod !42", "": "infra/prod #42"} {
		m := news
		m.Sigil = sigil
		if got := m.links()[0].label; got != want {
			t.Errorf("the link reads %q, want %q", got, want)
		}
	}
}
