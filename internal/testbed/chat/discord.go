package chat

import (
	"encoding/json"
	"net/http"
	"regexp"
)

var (
	discordFence = regexp.MustCompile("(?s)```.*?```")
	discordPing  = regexp.MustCompile(`@(everyone|here)|<@[!&]?\d+>`)
	discordLink  = regexp.MustCompile(`(https?://|discord\.gg/)[^\s>)]+`)
)

func serveDiscord(w http.ResponseWriter, r *http.Request, m *Message) bool {
	var body struct {
		Content  string
		Mentions struct{ Parse []string } `json:"allowed_mentions"`
	}
	switch err := json.Unmarshal(m.Body, &body); {
	case r.PathValue("key") != hookKey:
		answer(w, http.StatusNotFound, `{"message":"Unknown Webhook","code":10015}`)
		return false
	case err != nil || body.Content == "" || characters(body.Content) > 2000:
		answer(w, http.StatusBadRequest, `{"message":"Invalid Form Body","code":50035}`)
		return false
	case r.URL.Query().Get("wait") == "true":
		answer(w, http.StatusOK, `{"id":"1"}`)
	default:
		w.WriteHeader(http.StatusNoContent)
	}
	silenced := body.Mentions.Parse != nil && len(body.Mentions.Parse) == 0
	m.Text = body.Content
	m.Pings = !silenced && discordPing.MatchString(body.Content)
	m.Room = r.URL.Query().Get("thread_id")
	m.Links = discordLink.FindAllString(discordFence.ReplaceAllString(body.Content, ""), -1)
	return true
}
