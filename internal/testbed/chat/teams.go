package chat

import (
	"encoding/json"
	"net/http"
	"strings"
)

const teamsQuery = "api-version=1&sp=%2Ftriggers%2Fmanual%2Frun&sv=1.0&sig=" + hookKey

// serveTeams refuses a bad card at once. A real Teams workflow accepts it, and fails later without telling the sender.
func serveTeams(w http.ResponseWriter, r *http.Request, m *Message) bool {
	switch {
	case r.URL.RawQuery != teamsQuery:
		answer(w, http.StatusUnauthorized, `{"error":{"code":"AuthorizationFailed",`+
			`"message":"The signature %s is not valid."}}`, r.URL.Query().Get("sig"))
	case len(m.Body) > 28_000 || !readTeams(m):
		answer(w, http.StatusBadRequest, `{"error":{"code":"InvalidRequestContent"}}`)
	default:
		w.WriteHeader(http.StatusAccepted)
		return true
	}
	return false
}

func readTeams(m *Message) bool {
	var body struct {
		Type        string
		Attachments []struct {
			ContentType string
			Content     struct {
				Type, Version string
				Body          []struct {
					Type    string
					Inlines []struct{ Type, Text string }
				}
				Actions []struct{ Type, Title, URL string }
			}
		}
	}
	if json.Unmarshal(m.Body, &body) != nil || body.Type != "message" || len(body.Attachments) != 1 {
		return false
	}
	card := body.Attachments[0].Content
	valid := body.Attachments[0].ContentType == "application/vnd.microsoft.card.adaptive" &&
		card.Type == "AdaptiveCard" && card.Version != ""
	for _, block := range card.Body {
		for _, run := range block.Inlines {
			valid = valid && run.Type == "TextRun" && run.Text != ""
			m.Text += run.Text + "\n"
		}
		valid = valid && block.Type == "RichTextBlock"
	}
	m.Pings, m.Links = strings.Contains(m.Text, "<at>"), webLink.FindAllString(m.Text, -1)
	for _, action := range card.Actions {
		valid = valid && action.Type == "Action.OpenUrl"
		m.Text += action.Title + " " + action.URL + "\n"
		m.Links = append(m.Links, action.URL)
	}
	return valid && len(card.Body) > 0
}
