package config

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// The kinds of chat.
const (
	Slack      = "slack"
	Mattermost = "mattermost"
	Teams      = "teams"
	Discord    = "discord"
	Telegram   = "telegram"
	Matrix     = "matrix"
	Ntfy       = "ntfy"
	Webhook    = "webhook"
)

// ChatKinds lists the kinds of chat.
var ChatKinds = []string{Slack, Mattermost, Teams, Discord, Telegram, Matrix, Ntfy, Webhook}

var (
	chatEvents = []string{
		"destructive-plan", "applied", "failed", "drift", "ticket", "emergency", "token", "agent", "config",
	}

	telegramToken = regexp.MustCompile(`^\d+:[\w-]+$`)
	telegramRoom  = regexp.MustCompile(`^(-?\d+|@\w+)(/[1-9]\d{0,8})?$`)
	matrixRoom    = regexp.MustCompile(`^!\S+$`)
	ntfyTopic     = regexp.MustCompile(`/[\w-]{1,64}$`)
)

// Chat is somewhere to send messages.
type Chat struct {
	Kind string `yaml:"kind"`
	// URL is the address of a webhook, of an ntfy topic, or of a Telegram or Matrix server.
	URL string `yaml:"url"`
	// Token logs in to Telegram, Matrix or ntfy.
	Token string `yaml:"token"`
	// Room is the ID of a Matrix room or a Telegram chat. "/TOPIC" may follow a Telegram ID.
	Room string `yaml:"room"`
	// Secret signs the requests to a chat of the kind Webhook.
	Secret string `yaml:"secret"`
	// On lists the events to send. Empty means all.
	On []string `yaml:"on"`
	// CACerts are the certificates of its entry's ca_file.
	CACerts string `yaml:"-"`
}

// Wants reports whether messages about event go to this chat.
func (c Chat) Wants(event string) bool {
	return len(c.On) == 0 || slices.Contains(c.On, event)
}

// Destination returns a text that identifies where the messages go. It may contain a secret.
func (c Chat) Destination() string { return strings.TrimSpace(c.Kind + " " + c.URL + " " + c.Room) }

// hasRooms reports whether Room selects the destination. URL is then a server's address, and is not a secret.
func (c Chat) hasRooms() bool { return c.Kind == Telegram || c.Kind == Matrix }

func (c Chat) secrets() []string {
	if c.hasRooms() {
		return []string{c.Token}
	}
	return append(passwordsIn(c.URL), c.URL, c.Token, c.Secret)
}

func (l loader) chats(key string, chats []Chat) {
	for i := range chats {
		at, chat := item(key, i), &chats[i]
		l.chatEvents(at+".on", chat.On)
		if chat.Kind == "" {
			l.require(at+".kind", "", "give one of "+strings.Join(ChatKinds, ", "))
			continue
		}
		l.oneOf(at+".kind", chat.Kind, ChatKinds...)
		if slices.Contains(ChatKinds, chat.Kind) {
			l.chat(at, chat)
		}
	}
}

func (l loader) chatEvents(key string, events []string) {
	if events != nil && len(events) == 0 {
		l.add(key, "is empty: remove the key to get all events, or remove this chat to get no messages")
	}
	for i, event := range events {
		l.oneOf(item(key, i), event, chatEvents...)
	}
}

func (l loader) chat(key string, c *Chat) {
	c.URL = strings.TrimSpace(c.URL)
	c.Room = strings.TrimSpace(c.Room)
	c.Token = l.token(key+".token", c.Token)
	switch c.Kind {
	case Telegram:
		l.telegram(key, c)
	case Matrix:
		l.matrix(key, c)
	case Ntfy:
		l.ntfy(key, c)
	default:
		l.webAddress(key+".url", c.URL)
		if c.Token != "" {
			l.add(key+".token", "only telegram, matrix and ntfy take a token: remove it")
		}
	}
	if c.Room != "" && !c.hasRooms() {
		l.add(key+".room",
			"only telegram and matrix take a room, and elsewhere the url says where messages go: remove it")
	}
	if c.Secret != "" && c.Kind != Webhook {
		l.add(key+".secret", "only the kind webhook takes a secret: remove it")
	}
}

func (l loader) telegram(key string, c *Chat) {
	c.URL = l.site(key+".url", cmp.Or(c.URL, "https://api.telegram.org"))
	if address, err := url.Parse(c.URL); err == nil && strings.Contains(address.Path, ":") {
		l.add(key+".url",
			"seems to contain the bot's token: give that as token, and leave url out unless you run a Bot API server")
	}
	// Telegram's addresses put "bot" before the token, and people copy it along.
	c.Token = strings.TrimPrefix(c.Token, "bot")
	if !telegramToken.MatchString(c.Token) {
		l.add(key+".token", "expected the token that @BotFather gave: digits, a colon, then letters and digits")
	}
	if !telegramRoom.MatchString(c.Room) {
		l.add(key+".room",
			`expected the chat's ID, such as -1001234567890 or "@channel", with /TOPIC after it for a topic`)
	}
}

func (l loader) matrix(key string, c *Chat) {
	c.URL = l.site(key+".url", c.URL)
	if strings.Contains(c.URL, "/_matrix") {
		l.add(key+".url", "expected the homeserver's address alone: remove /_matrix and what follows it")
	}
	l.require(key+".token", c.Token, "give the access token of the account that posts")
	if !matrixRoom.MatchString(c.Room) {
		l.add(key+".room", `expected the room's ID in quotes, such as "!abc:example.org", and not an alias: `+
			`it is in the room's advanced settings`)
	}
}

func (l loader) ntfy(key string, c *Chat) {
	c.URL = strings.TrimRight(c.URL, "/")
	address := l.webAddress(key+".url", c.URL)
	if address != nil && !ntfyTopic.MatchString(address.Path) {
		l.add(key+".url", "expected the topic's address, such as https://ntfy.example.com/infra; "+
			"a topic has up to 64 letters, digits, - and _")
	}
	if address != nil && address.User != nil && c.Token != "" {
		l.add(key+".token", "the url has a login already: give one of the two")
	}
}
