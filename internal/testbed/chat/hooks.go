package chat

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

var (
	slackPing      = regexp.MustCompile(`<[!@]`)
	mattermostPing = regexp.MustCompile(`(?i)<!(channel|all|here)>|@(channel|all|here)\b`)
)

// hook serves the kinds of chat that answer in plain text.
func hook(read func(*Message) bool) handler {
	return func(w http.ResponseWriter, r *http.Request, m *Message) bool {
		switch {
		case r.PathValue("key") != hookKey:
			http.Error(w, "no_service "+r.PathValue("key"), http.StatusNotFound)
		case m.Kind == "webhook" && !signed(*m):
			http.Error(w, "bad signature", http.StatusUnauthorized)
		case !read(m):
			http.Error(w, "invalid_payload", http.StatusBadRequest)
		default:
			_, _ = io.WriteString(w, "ok") // the client may have gone
			return true
		}
		return false
	}
}

func readSlack(m *Message) bool {
	var body struct {
		Text   string
		Blocks []struct {
			Type string
			Text struct{ Type, Text string }
		}
	}
	if json.Unmarshal(m.Body, &body) != nil || body.Text == "" && len(body.Blocks) == 0 || len(body.Blocks) > 50 {
		return false
	}
	m.Text, m.Pings = body.Text, slackPing.MatchString(body.Text)
	for _, block := range body.Blocks {
		length, markup := utf8.RuneCountInString(block.Text.Text), block.Text.Type == "mrkdwn"
		if block.Type != "section" || length == 0 || length > 3000 || !markup && block.Text.Type != "plain_text" {
			return false
		}
		m.Text += "\n" + block.Text.Text
		m.Pings = m.Pings || markup && slackPing.MatchString(block.Text.Text)
	}
	return true
}

// readMattermost is stricter than Mattermost, which splits a long post and finds no mention in code.
func readMattermost(m *Message) bool {
	var body struct{ Text string }
	err := json.Unmarshal(m.Body, &body)
	m.Text, m.Pings = body.Text, mattermostPing.MatchString(body.Text)
	return err == nil && body.Text != "" && utf8.RuneCountInString(body.Text) <= 4000
}

func readWebhook(m *Message) bool {
	var body struct {
		Version           int
		Event, Title, URL string
		Lines             []string
		TicketURL         string `json:"ticket_url"`
	}
	err := json.Unmarshal(m.Body, &body)
	m.Event = body.Event
	m.Text = strings.Join(slices.Concat([]string{body.Title}, body.Lines, []string{body.URL, body.TicketURL}), "\n")
	return err == nil && body.Version == 1 && body.Event == m.Header.Get("X-Planwarden-Event")
}

func signed(m Message) bool {
	mac := hmac.New(sha256.New, []byte(Secret))
	mac.Write(m.Body)
	want := "sha256=" + hex.EncodeToString(mac.Sum(nil))
	return hmac.Equal([]byte(m.Header.Get("X-Planwarden-Signature-256")), []byte(want))
}
