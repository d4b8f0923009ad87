package notify

import (
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/planwarden/planwarden/internal/config"
)

var discord = service{request: discordRequest, pause: time.Second, accepted: notHTML, explain: explainDiscord}

const (
	// discordLimit is the limit of 2,000 characters, less the fence and the count of lines left out.
	discordLimit      = 1950
	discordNoPreviews = 4
	// Discord blocks an address that keeps calling a hook after these error codes.
	discordUnknownHook, discordWrongToken = 10015, 50027
)

type discordBody struct {
	Content  string          `json:"content"`
	Mentions discordMentions `json:"allowed_mentions"`
	Flags    int             `json:"flags"`
}

// discordMentions turns off all pings if Parse is an empty list. A missing list does not.
type discordMentions struct {
	Parse []string `json:"parse"`
}

var discordMarkup = regexp.MustCompile("[\\\\`*_~|<>\\[\\]]")

func discordRequest(chat config.Chat, m Message) (*http.Request, error) {
	address, err := url.Parse(chat.URL)
	if err != nil {
		return nil, errAddress
	}
	// Without wait, Discord reports success before it has saved the message.
	query := address.Query()
	query.Set("wait", "true")
	address.RawQuery = query.Encode()

	plain := func(s string) string { return discordMarkup.ReplaceAllString(breakAll(s), `\$0`) }
	title := "**" + plain(m.title()) + "**"
	links := m.linkLine(func(l link) string { return plain(l.label) + ": <" + l.url + ">" })
	// Discord has no code fence longer than three backticks, so backticks in the text are separated.
	code := func(s string) string { return strings.ReplaceAll(breakMentions(s), "`", "`"+zeroWidthSpace) }
	lines := m.text(discordLimit-len(utf16.Encode([]rune(title+links))), code)
	return newRequest(http.MethodPost, address.String(), discordBody{
		Content:  joinLines(title, wrap("```\n", lines, "\n```"), links),
		Mentions: discordMentions{Parse: []string{}},
		Flags:    discordNoPreviews,
	})
}

func explainDiscord(_ int, answer []byte) explanation {
	refusal := decoded[struct {
		Code       int
		RetryAfter float64 `json:"retry_after"`
	}](answer)
	if refusal.Code == discordUnknownHook || refusal.Code == discordWrongToken {
		return explanation{disable: true, remedy: "Discord has no such webhook: " +
			"copy one from the channel's Integrations into the chat's url, and reload planwarden"}
	}
	return explanation{wait: seconds(refusal.RetryAfter), remedy: "check that the chat's url is a webhook URL; " +
		"for a forum channel it needs ?thread_id=ID"}
}
