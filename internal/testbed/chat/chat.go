// Package chat has fakes of the chat services, a receiver for planwarden's own webhook, and a real ntfy server. The
// fakes refuse the messages that the real services refuse, and store all others.
package chat

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/planwarden/planwarden/internal/config"
)

// Secret is what messages to the kind "webhook" must be signed with.
const Secret = "example-chat-signing-secret"

const hookKey = "k3yofthehook9x"

// Kinds lists the kinds of chat that a Server fakes.
var Kinds = []string{
	config.Slack, config.Mattermost, config.Teams, config.Discord, config.Telegram, config.Matrix,
	config.Webhook,
}

// Message is a message that was accepted.
type Message struct {
	Kind string
	// Event is set for a webhook only.
	Event string
	// Room is set for Telegram and Matrix, and for a Discord thread.
	Room string
	// Text is all that a reader sees, links included.
	Text string
	// Pings is true when the message would notify someone by name, or a whole channel.
	Pings bool
	// Links are what a reader can click in Teams, Discord, Telegram or Matrix.
	Links  []string
	Body   []byte
	Header http.Header
	At     time.Time
}

// Server has one chat of each of Kinds.
type Server struct {
	url string

	mu       sync.Mutex
	messages []Message
	// transactions holds the Matrix transaction IDs that were already received.
	transactions map[string]bool
	calls        int
	failure      int
	wait         string
}

// handler answers a call, fills in the Message, and reports whether the message was posted.
type handler func(http.ResponseWriter, *http.Request, *Message) bool

// New starts a server on loopback that ends with the test.
func New(t testing.TB) *Server {
	t.Helper()
	s := &Server{transactions: map[string]bool{}}
	mux := http.NewServeMux()
	mux.Handle("POST /slack/hooks/{key}", s.serve(config.Slack, hook(readSlack)))
	mux.Handle("POST /mattermost/hooks/{key}", s.serve(config.Mattermost, hook(readMattermost)))
	mux.Handle("POST /webhook/hooks/{key}", s.serve(config.Webhook, hook(readWebhook)))
	mux.Handle("POST /teams/triggers/manual/paths/invoke", s.serve(config.Teams, serveTeams))
	mux.Handle("POST /discord/hooks/{key}", s.serve(config.Discord, serveDiscord))
	mux.Handle("POST /telegram/{bot}/sendMessage", s.serve(config.Telegram, serveTelegram))
	mux.Handle("PUT /matrix/_matrix/client/v3/rooms/{room}/send/m.room.message/{transaction}",
		s.serve(config.Matrix, s.serveMatrix))
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	s.url = server.URL
	return s
}

// URL returns the address for a kind of chat.
func (s *Server) URL(kind string) string { return s.Config(kind).URL }

// Config returns the configuration for a kind of chat.
func (s *Server) Config(kind string) config.Chat {
	chat := config.Chat{Kind: kind, URL: s.url + "/" + kind}
	switch kind {
	case config.Teams:
		chat.URL += "/triggers/manual/paths/invoke?" + teamsQuery
	case config.Telegram:
		chat.Token, chat.Room = telegramToken, telegramRoom
	case config.Matrix:
		chat.Token, chat.Room = matrixToken, matrixRoom
	case config.Webhook:
		chat.URL += "/hooks/" + hookKey
		chat.Secret = Secret
	default:
		chat.URL += "/hooks/" + hookKey
	}
	return chat
}

// Messages returns the messages of every kind, oldest first.
func (s *Server) Messages() []Message {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.messages)
}

// Calls counts the calls to any chat, the refused ones too.
func (s *Server) Calls() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.calls
}

// Fail makes the server answer every message with status, until Fail is called with 0. The answer asks for a wait of
// retryAfter seconds, in the service's own format if it has one.
func (s *Server) Fail(status int, retryAfter string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failure, s.wait = status, retryAfter
}

func (s *Server) serve(kind string, handle handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		message := Message{Kind: kind, Body: body, Header: r.Header, At: time.Now()}
		s.mu.Lock()
		defer s.mu.Unlock()
		s.calls++
		switch {
		case s.failure != 0:
			s.fail(w, kind)
		case err != nil || r.Header.Get("Content-Type") != "application/json":
			http.Error(w, "invalid_payload", http.StatusBadRequest)
		case handle(w, r, &message):
			s.messages = append(s.messages, message)
		}
	}
}

func (s *Server) fail(w http.ResponseWriter, kind string) {
	wait, _ := strconv.ParseFloat(s.wait, 64) // An empty value means no wait.
	switch kind {
	case config.Discord:
		answer(w, s.failure, `{"message":%q,"retry_after":%g,"global":false}`, http.StatusText(s.failure), wait)
	case config.Telegram:
		answer(w, s.failure, `{"ok":false,"error_code":%d,"parameters":{"retry_after":%.0f}}`, s.failure, wait)
	case config.Matrix:
		answer(w, s.failure, `{"errcode":"M_LIMIT_EXCEEDED","retry_after_ms":%.0f}`, wait*1000)
	default:
		w.Header().Set("Retry-After", s.wait)
		http.Error(w, http.StatusText(s.failure), s.failure)
	}
}

func answer(w http.ResponseWriter, status int, format string, args ...any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = fmt.Fprintf(w, format, args...) // the client may have gone
}

// characters counts UTF-16 code units, as JavaScript does. That is the strictest reading of a length limit.
func characters(s string) int { return len(utf16.Encode([]rune(s))) }
