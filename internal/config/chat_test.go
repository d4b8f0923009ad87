package config

import (
	"strings"
	"testing"
)

// wantMistake fails unless text is refused in these words, and without its secret.
func wantMistake(t *testing.T, text, want string) {
	t.Helper()
	if _, err := load(t, text); err == nil || !strings.Contains(err.Error(), want) ||
		strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v, want %q, for:\n%s", err, want, text)
	}
}

func TestChatsOfEachKind(t *testing.T) {
	server := mustLoad(t, minimal+`chat:
  - {kind: teams, url: "https://flow.example.com/invoke?sp=%2Frun&sig=k", on: [emergency, drift]}
  - {kind: telegram, token: " bot12:AA-b_c ", room: -100123}
  - {kind: telegram, token: "12:AA-b_c", room: -100123/45}
  - {kind: matrix, url: "https://matrix.example.org/", token: syt_x, room: "!a:example.org"}
  - {kind: matrix, url: "https://matrix.example.org", token: syt_x, room: "!withoutaserver"}
  - {kind: ntfy, url: "https://ntfy.example.com/infra/", token: tk_x}
  - {kind: ntfy, url: "https://bot:pw@example.com/ntfy/infra"}
`)
	var destinations []string
	for _, chat := range server.Chat {
		destinations = append(destinations, chat.Destination())
	}
	same(t, []string{
		"teams https://flow.example.com/invoke?sp=%2Frun&sig=k",
		"telegram https://api.telegram.org -100123", "telegram https://api.telegram.org -100123/45",
		"matrix https://matrix.example.org !a:example.org", "matrix https://matrix.example.org !withoutaserver",
		"ntfy https://ntfy.example.com/infra", "ntfy https://bot:pw@example.com/ntfy/infra",
	}, destinations)
	same(t, []string{
		"12:AA-b_c", "https://bot:pw@example.com/ntfy/infra", "https://flow.example.com/invoke?sp=%2Frun&sig=k",
		"https://ntfy.example.com/infra", "hunter2", "pw", "syt_x", "tk_x",
	}, server.Secrets())
}

func TestChatMistakes(t *testing.T) {
	const site = "url: 'https://example.com'"
	for entry, want := range map[string]string{
		site: "chat[0].kind: is missing or empty: " +
			"give one of slack,",
		"kind: msteams, " + site: `the nearest is "teams"`,
		"kind: discord":          "chat[0].url: is missing",
		"kind: discord, token: hunter2, " + site: "" +
			"chat[0].token: only telegram, matrix and ntfy",
		"kind: slack, room: ops, " + site:       "chat[0].room: only telegram and matrix",
		"kind: teams, secret: hunter2, " + site: "chat[0].secret: only the kind webhook",
		"kind: telegram, token: hunter2, room: 1": "" +
			"chat[0].token: expected the token that @BotFather gave",
		"kind: telegram, token: '1:hunter2'":                 "chat[0].room: expected the chat's ID",
		"kind: telegram, token: '1:hunter2', room: My group": "chat[0].room: expected the chat's ID",
		"kind: telegram, url: 'https://example.com/bot1:hunter2/x'": "" +
			"chat[0].url: seems to contain the bot's token",
		"kind: matrix, room: '!a:b', " + site:                           "chat[0].token: is missing",
		"kind: matrix, token: hunter2, room: '#ops:b', " + site:         "not an alias",
		"kind: matrix, url: 'https://example.com/_matrix/client'":       "the homeserver's address alone",
		"kind: ntfy, " + site:                                           "expected the topic's address",
		"kind: ntfy, url: 'https://example.com/hunter2.topic'":          "expected the topic's address",
		"kind: ntfy, url: 'https://a:hunter2@example.com/t', token: tk": "has a login already",
	} {
		wantMistake(t, minimal+"chat: [{"+entry+"}]", want)
	}
	// YAML takes what starts with ! for a tag.
	wantMistake(t, minimal+"chat:\n  - kind: matrix\n    room: !abc:example.org\n    token: hunter2\n    "+site, "quot")
}
