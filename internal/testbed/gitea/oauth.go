package gitea

import (
	"net/http"

	"github.com/planwarden/planwarden/internal/testbed"
)

// NewOAuthApp registers an application that sends people back to callback.
func (s *Server) NewOAuthApp(t testbed.T, callback string) (clientID, clientSecret string) {
	t.Helper()
	var app struct {
		ID     string `json:"client_id"`
		Secret string `json:"client_secret"`
	}
	settings := object{"name": "planwarden", "redirect_uris": []string{callback}, "confidential_client": true}
	err := s.call(Admin, http.MethodPost, "/user/applications/oauth2", settings, &app)
	if err != nil {
		t.Fatalf("gitea: %v", err)
	}
	return app.ID, app.Secret
}

// Exclude removes a user's access to the repository.
func (r *Repo) Exclude(user string) {
	r.t.Helper()
	r.call(Admin, http.MethodDelete, "/collaborators/"+user, nil, nil)
}

// StatusLink returns the target URL of the newest status with a name on a commit, or "".
func (r *Repo) StatusLink(sha, name string) string {
	r.t.Helper()
	var combined struct {
		Statuses []struct {
			Context string
			Link    string `json:"target_url"`
		}
	}
	r.call(Admin, http.MethodGet, "/commits/"+sha+"/status", nil, &combined)
	for _, status := range combined.Statuses {
		if status.Context == name {
			return status.Link
		}
	}
	return ""
}
