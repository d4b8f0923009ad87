package chat

import (
	"encoding/json"
	"net/http"
	"strings"
)

const (
	matrixToken = "syt_example_t0kenofthebot"
	matrixRoom  = "!ops:example.org"
)

// serveMatrix acts like an older homeserver. It searches the text for mentions regardless of m.mentions, and its
// transaction IDs are shared by all rooms. The bot has joined every room of example.org.
func (s *Server) serveMatrix(w http.ResponseWriter, r *http.Request, m *Message) bool {
	var body struct {
		MsgType, Body, Format string
		HTML                  string    `json:"formatted_body"`
		Mentions              *struct{} `json:"m.mentions"`
	}
	err := json.Unmarshal(m.Body, &body)
	page, wellFormed := readHTML(body.HTML, "p", "b", "a", "pre", "code")
	switch {
	case r.Header.Get("Authorization") != "Bearer "+matrixToken:
		answer(w, http.StatusUnauthorized, `{"errcode":"M_UNKNOWN_TOKEN","error":"Invalid access token: %s"}`,
			r.Header.Get("Authorization"))
	case !strings.HasSuffix(r.PathValue("room"), ":example.org"):
		answer(w, http.StatusForbidden, `{"errcode":"M_FORBIDDEN","error":"User not in room"}`)
	case len(m.Body) > 65_536:
		answer(w, http.StatusRequestEntityTooLarge, `{"errcode":"M_TOO_LARGE"}`)
	case err != nil || body.MsgType == "" || body.Body == "" || body.Format != "org.matrix.custom.html" || !wellFormed:
		answer(w, http.StatusBadRequest, `{"errcode":"M_BAD_JSON"}`)
	default:
		transaction := r.PathValue("transaction")
		answer(w, http.StatusOK, `{"event_id":"$%s"}`, transaction)
		repeat := s.transactions[transaction]
		s.transactions[transaction] = true
		page.show(m)
		m.Room = r.PathValue("room")
		m.Pings = body.Mentions == nil || mention.MatchString(body.Body+page.text)
		return !repeat
	}
	return false
}
