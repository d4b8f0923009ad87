package gitea

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"

	"github.com/planwarden/planwarden/internal/testbed/httpstate"
)

// registry is a fake of the state registry of Gitea 1.26, modelled on routers/api/packages/terraform. The real Gitea
// behind it checks each caller's permissions, and answers all other routes.
type registry struct {
	server *Server
	mu     sync.Mutex
	// states has the key OWNER/NAME, in lower case.
	states map[string]*registered
}

type registered struct {
	latest  []byte
	serials map[uint64]bool
	// lock is the lock information that the holder sent.
	lock   []byte
	lockID string
	// repoID is the ID of the repository that the package is linked to.
	repoID int64
}

// registryHandler answers a call with a status and a body.
type registryHandler func(state *registered, r *http.Request, body []byte) (int, []byte)

func newRegistry(s *Server) http.Handler {
	g := &registry{server: s, states: map[string]*registered{}}
	behind, _ := url.Parse(s.URL()) // The server has answered there.
	routes := http.NewServeMux()
	routes.Handle("/", httputil.NewSingleHostReverseProxy(behind))
	const state, api = "/api/packages/{owner}/terraform/state/{name}", "/api/v1/packages/{owner}/terraform/{name}/-"
	routes.HandleFunc(state+"/lock", func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusMethodNotAllowed)
	})
	for pattern, handler := range map[string]registryHandler{
		"GET " + state:                 (*registered).get,
		"POST " + state:                (*registered).upload,
		"POST " + state + "/lock":      (*registered).takeLock,
		"DELETE " + state + "/lock":    (*registered).freeLock,
		"GET " + api + "/latest":       (*registered).describe,
		"POST " + api + "/link/{repo}": g.link,
	} {
		routes.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			status, reply := g.answer(r, handler)
			w.WriteHeader(status)
			_, _ = w.Write(reply)
		})
	}
	return routes
}

func (g *registry) answer(r *http.Request, handler registryHandler) (int, []byte) {
	if !g.allows(r) {
		return http.StatusUnauthorized, nil
	}
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return http.StatusBadRequest, nil
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	key := strings.ToLower(r.PathValue("owner") + "/" + r.PathValue("name"))
	if g.states[key] == nil {
		g.states[key] = &registered{serials: map[uint64]bool{}}
	}
	return handler(g.states[key], r, body)
}

// allows asks the real Gitea to read or delete a package that does not exist, which takes the same rights.
func (g *registry) allows(r *http.Request) bool {
	method := http.MethodDelete
	if r.Method == http.MethodGet {
		method = http.MethodGet
	}
	address := g.server.URL() + "/api/packages/" + r.PathValue("owner") + "/generic/none/1/none"
	request, err := http.NewRequestWithContext(r.Context(), method, address, nil)
	if err != nil {
		return false
	}
	request.Header.Set("Authorization", r.Header.Get("Authorization"))
	refused, ok := errors.AsType[*refusal](send(request, nil))
	return ok && refused.status == http.StatusNotFound
}

func (s *registered) get(*http.Request, []byte) (int, []byte) {
	if s.latest == nil {
		return http.StatusNotFound, nil
	}
	return http.StatusOK, s.latest
}

func (s *registered) upload(r *http.Request, body []byte) (int, []byte) {
	var head struct {
		Serial  uint64
		Lineage string
	}
	switch {
	case s.lockID != "" && s.lockID != r.URL.Query().Get("ID"):
		return http.StatusLocked, s.lock
	case json.Unmarshal(body, &head) != nil || head.Serial == 0 || head.Lineage == "":
		return http.StatusBadRequest, nil
	case s.serials[head.Serial]:
		return http.StatusConflict, nil
	}
	s.latest = body
	s.serials[head.Serial] = true
	return http.StatusCreated, nil
}

func (s *registered) takeLock(_ *http.Request, body []byte) (int, []byte) {
	switch id := httpstate.LockID(body); {
	case id == "":
		return http.StatusBadRequest, nil
	case s.lockID != "":
		return http.StatusLocked, s.lock
	default:
		s.lock, s.lockID = body, id
	}
	return http.StatusOK, nil
}

func (s *registered) freeLock(_ *http.Request, body []byte) (int, []byte) {
	switch id := httpstate.LockID(body); {
	case id == "":
		return http.StatusBadRequest, nil
	case s.lockID != "" && s.lockID != id:
		return http.StatusLocked, []byte("lock ID mismatch")
	}
	s.lock, s.lockID = nil, ""
	return http.StatusOK, nil
}

func (s *registered) describe(*http.Request, []byte) (int, []byte) {
	if s.latest == nil {
		return http.StatusNotFound, nil
	}
	found := object{"repository": nil}
	if s.repoID != 0 {
		found["repository"] = object{"id": s.repoID}
	}
	text, _ := json.Marshal(found) // It holds only a number.
	return http.StatusOK, text
}

func (g *registry) link(s *registered, r *http.Request, _ []byte) (int, []byte) {
	var repo struct{ ID int64 }
	path := "/repos/" + r.PathValue("owner") + "/" + r.PathValue("repo")
	if s.latest == nil || g.server.call(Admin, http.MethodGet, path, nil, &repo) != nil {
		return http.StatusNotFound, nil
	}
	s.repoID = repo.ID
	return http.StatusCreated, nil
}
