// Package proxmox is a fake of the Proxmox VE API, complete enough for the real bpg and Telmate providers.
// Its privileges, retention, protection and purging follow the source of Proxmox VE 9.
// Like a new cluster, it has a certificate that nobody trusts.
package proxmox

import (
	"cmp"
	"encoding/json"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

const apiRoot = "/api2/json"

var nodes = []string{"pve01", "pve02"}

// Server is a cluster with the nodes pve01 and pve02. It starts with no guest and no storage.
type Server struct {
	version string
	caFile  string
	// servers has each node's own address.
	servers map[string]*httptest.Server

	mu       sync.Mutex
	tokens   map[string]Grants
	guests   map[int]*Guest
	pools    map[string]bool
	storages []Storage
	archives []*archive
	tasks    []*task
	sections map[Section][]Entry
	faults   map[fault]string
	// serial makes MAC addresses and UUIDs unique.
	serial int
	calls  []string
	denied []string
	// refused has the status with which a route is turned down.
	refused    map[string]int
	nodeStates map[string]NodeState
	// awake is closed unless the cluster is silent.
	awake chan struct{}
}

// New starts a cluster of a version such as "9.0.3" on loopback. It ends with the test.
func New(t testing.TB, version string) *Server {
	t.Helper()
	s := &Server{
		version:    version,
		caFile:     filepath.Join(t.TempDir(), "pve-root-ca.pem"),
		servers:    map[string]*httptest.Server{},
		tokens:     map[string]Grants{},
		guests:     map[int]*Guest{},
		pools:      map[string]bool{},
		sections:   map[Section][]Entry{},
		faults:     map[fault]string{},
		refused:    map[string]int{},
		nodeStates: map[string]NodeState{},
		awake:      make(chan struct{}),
	}
	close(s.awake)
	mux := http.NewServeMux()
	for pattern, handle := range s.routes() {
		mux.Handle(strings.Replace(pattern, " ", " "+apiRoot, 1), s.answer(handle))
	}
	mux.Handle("/", s.answer(notImplemented))
	for _, node := range nodes {
		server := httptest.NewUnstartedServer(s.listenOn(node, mux))
		server.Config.ErrorLog = log.New(io.Discard, "", 0)
		server.StartTLS()
		t.Cleanup(server.Close)
		s.servers[node] = server
	}
	// httptest gives every server the same certificate.
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.servers[nodes[0]].Certificate().Raw})
	if err := os.WriteFile(s.caFile, certificate, 0o600); err != nil {
		t.Fatal(err)
	}
	return s
}

// URL is the address of pve01, without /api2/json.
func (s *Server) URL() string { return s.NodeURL(nodes[0]) }

// NodeURL is a node's own address. Each node answers for the whole cluster.
func (s *Server) NodeURL(node string) string { return s.servers[node].URL }

// CAFile returns the path of the CA certificate for the nodes.
func (s *Server) CAFile() string { return s.caFile }

// Calls lists each call so far as "METHOD PATH", without /api2/json.
func (s *Server) Calls() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.calls)
}

// Denied lists each call that lacked a privilege or that the fake does not have, with the reason.
func (s *Server) Denied() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.denied)
}

// listenOn is one node's proxy. It holds calls back while the node or the cluster is silent.
func (s *Server) listenOn(node string, api http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		readParameters(r) // The server notices a client's end only once the body is read.
		s.mu.Lock()
		awake, state := s.awake, s.nodeStates[node]
		s.mu.Unlock()
		switch state {
		case Crashed:
			(&failure{}).write(w)
			return
		case Unplugged:
			awake = nil
		}
		select {
		case <-awake:
			// Telmate's provider sends doubled and trailing slashes, which Proxmox ignores.
			r.URL.Path, r.URL.RawPath = path.Clean(r.URL.Path), ""
			api.ServeHTTP(w, r)
		case <-r.Context().Done():
		}
	}
}

func (s *Server) answer(handle handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, refusal := s.serve(r, handle)
		if refusal != nil {
			refusal.write(w)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(body) // The client may have gone.
	}
}

func (s *Server) serve(r *http.Request, handle handler) ([]byte, *failure) {
	s.mu.Lock()
	defer s.mu.Unlock()
	name := r.Method + " " + strings.TrimPrefix(r.URL.Path, apiRoot)
	s.calls = append(s.calls, name)
	c, refusal := s.admit(r)
	if refusal != nil {
		return nil, refusal
	}
	data, refusal := handle(c)
	if refusal != nil {
		if refusal.status == http.StatusForbidden || refusal.status == http.StatusNotImplemented {
			s.denied = append(s.denied, name+": "+refusal.reason)
		}
		return nil, refusal
	}
	body, err := json.Marshal(row{"data": data})
	if err != nil {
		panic(err)
	}
	return body, nil
}

// admit authenticates a request, and refuses one that cannot reach its handler.
func (s *Server) admit(r *http.Request) (call, *failure) {
	token, prefixed := strings.CutPrefix(r.Header.Get("Authorization"), "PVEAPIToken=")
	grants, known := s.tokens[token]
	if !prefixed || !known {
		return call{}, &failure{status: http.StatusUnauthorized, reason: "authentication failure"}
	}
	if status := s.refused[strings.Replace(r.Pattern, apiRoot, "", 1)]; status != 0 {
		return call{}, &failure{status: status, reason: cmp.Or(http.StatusText(status), noRoute)}
	}
	node := r.PathValue("node")
	if node != "" && !slices.Contains(nodes, node) {
		return call{}, serverError("hostname lookup '%s' failed", node)
	}
	if s.nodeStates[node] != Alive {
		return call{}, &failure{status: statusNoRoute, reason: noRoute}
	}
	user, _, _ := strings.Cut(token, "=")
	return call{Request: r, user: user, grants: grants}, nil
}
