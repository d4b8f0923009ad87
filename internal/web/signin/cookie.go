package signin

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"strings"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/store/seal"
)

const (
	sessionCookie = "planwarden_session"
	sessionLife   = 12 * time.Hour
	attemptCookie = "planwarden_signin"
	attemptLife   = 15 * time.Minute
)

type session struct {
	record.Session
	// Forge is empty for the admin token.
	Forge     string    `json:"forge,omitempty"`
	Login     string    `json:"login,omitempty"`
	Token     string    `json:"token,omitempty"`
	TokenEnds time.Time `json:"token_ends,omitzero"`
	Basis     string    `json:"basis"`
}

// attempt is a sign-in that has gone to the forge and not yet come back.
type attempt struct {
	Forge    string    `json:"forge"`
	State    string    `json:"state"`
	Verifier string    `json:"verifier"`
	Next     string    `json:"next"`
	Ends     time.Time `json:"ends"`
}

// jar keeps encrypted values in the browser's cookies.
type jar struct {
	box    *seal.Box
	path   string
	secure bool
}

func newJar(box *seal.Box, cfg *config.Server) jar {
	return jar{
		box: box, path: cmp.Or(cfg.BasePath(), "/"),
		secure: strings.HasPrefix(strings.ToLower(cfg.PublicURL), "https:"),
	}
}

func setCookie[T session | attempt](j jar, w http.ResponseWriter, name string, value T, life time.Duration) {
	data, _ := json.Marshal(value) // Strings and times always encode.
	j.set(w, name, base64.RawURLEncoding.EncodeToString(j.box.Seal(data, "cookie "+name)), int(life.Seconds()))
}

// readCookie returns the value of a cookie. It tries each cookie with the name, since another installation on the same
// host may have set a cookie with that name too.
func readCookie[T session | attempt](j jar, r *http.Request, name string) (value T, ok bool) {
	for _, cookie := range r.CookiesNamed(name) {
		sealed, err := base64.RawURLEncoding.DecodeString(cookie.Value)
		if err != nil {
			continue
		}
		if data, err := j.box.Open(sealed, "cookie "+name); err == nil {
			err = json.Unmarshal(data, &value)
			return value, err == nil
		}
	}
	return value, false
}

func (j jar) drop(w http.ResponseWriter, name string) { j.set(w, name, "", -1) }

// set uses SameSite=Lax, since users arrive through links on their forge.
func (j jar) set(w http.ResponseWriter, name, value string, seconds int) {
	http.SetCookie(w, &http.Cookie{
		Name: name, Value: value, Path: j.path, MaxAge: seconds, Secure: j.secure, HttpOnly: true,
		SameSite: http.SameSiteLaxMode,
	})
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return base64.RawURLEncoding.EncodeToString(sum[:])
}
