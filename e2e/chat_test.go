package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/testbed"
	"github.com/planwarden/planwarden/internal/testbed/chat"
)

func chatEntries(chats ...config.Chat) string {
	var entries []string
	for _, c := range chats {
		entries = append(entries, fmt.Sprintf("{kind: %s, url: %q, token: %q, room: %q, secret: %q}",
			c.Kind, c.URL, c.Token, c.Room, c.Secret))
	}
	return "chat: [" + strings.Join(entries, ", ") + "]"
}

func TestEachCustomerHearsOfItsOwnApplyInEveryKindOfChat(t *testing.T) {
	t.Parallel()
	ntfy, fakes := chat.StartNtfy(t, "visitor-request-limit-burst: 10000"), chat.New(t)
	acmeChats := []config.Chat{{Kind: config.Ntfy, URL: ntfy.URL("acme")}}
	for _, kind := range chat.Kinds {
		acmeChats = append(acmeChats, fakes.Config(kind))
	}
	// The other customer has a topic and a room on the same servers.
	room := fakes.Config(config.Matrix)
	room.Room = "!globex:example.org"
	globexChats := chatEntries(room, config.Chat{Kind: config.Ntfy, URL: ntfy.URL("globex")})

	acme := quietWorld(t, setup{roots: []string{"acme-web"}, repo: chatEntries(acmeChats...), embedded: true})
	globex := *acme
	globex.repo = acme.forge.NewRepo(t, testbed.Files{"globex-web/backend.tf": acme.backend("globex-web")})
	globex.listen()
	acme.service.configure(strings.Replace(acme.config(), "repos:\n",
		fmt.Sprintf("repos:\n  - {match: %s, approvals: 0, %s}\n", globex.repo.Path(), globexChats), 1))
	acme.service.start()

	for root, w := range map[string]*world{"acme-web": acme, "globex-web": &globex} {
		r := w.open(testbed.Files{root + "/main.tf": vm("web01", "1", "a")})
		r.planned()
		r.applied("/apply")
	}
	eventually(t, "each chat to hear of an apply", func() bool {
		return len(fakes.Messages()) > len(chat.Kinds) && len(ntfy.Notifications("acme")) > 0 &&
			len(ntfy.Notifications("globex")) > 0
	})
	heard := map[string][]string{}
	note := func(customer, kind, text string) {
		wantAll(t, text, customer+"-web: 1 added")
		heard[customer] = append(heard[customer], kind)
	}
	for _, m := range fakes.Messages() {
		if m.Room == room.Room {
			note("globex", m.Kind, m.Text)
		} else {
			note("acme", m.Kind, m.Text)
		}
	}
	for customer, want := range map[string][]string{"acme": config.ChatKinds, "globex": {config.Matrix, config.Ntfy}} {
		for _, n := range ntfy.Notifications(customer) {
			note(customer, config.Ntfy, n.Message)
		}
		if got := heard[customer]; !slices.Equal(slices.Sorted(slices.Values(got)),
			slices.Sorted(slices.Values(want))) {
			t.Errorf("%s heard in %q, want %q", customer, got, want)
		}
	}
	if messages := acme.chat.Messages(); len(messages) > 0 {
		t.Errorf("the chats of the top level heard %q", messages[0].Text)
	}

	// The doctor tries each of them too, and its other findings are another test's matter.
	before := len(fakes.Messages())
	out, _ := acme.inFolder("", "", "doctor", "--send-message").CombinedOutput()
	if len(fakes.Messages()) != 2*before || len(ntfy.Notifications("globex")) != 2 ||
		strings.Contains(string(out), "FAIL  chat") {
		t.Errorf("the fakes took %d test messages, not %d:\n%s", len(fakes.Messages())-before, before, out)
	}
	wantNone(t, string(out)+acme.service.log(), room.Token, fakes.Config(config.Telegram).Token,
		fakes.URL(config.Discord))
}
