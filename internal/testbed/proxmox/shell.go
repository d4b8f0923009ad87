package proxmox

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
)

// rootPrivileges are those that the commands of AsRoot can need.
const rootPrivileges = Writing + " VM.Backup Datastore.Allocate Sys.Modify"

// AsRoot runs a line in root's shell on a node, as a person would copy it from a ticket. It knows qmrestore,
// pct restore, and the start and stop of qm and pct. Like those programs, it calls the API's own handlers.
func (s *Server) AsRoot(node, line string) error {
	line, _, _ = strings.Cut(line, " #")
	line, options, _ := strings.Cut(strings.ReplaceAll(line, "'", ""), " --")
	form := url.Values{}
	for option := range strings.SplitSeq(options, " --") {
		if name, value, found := strings.Cut(option, " "); found {
			form.Set(name, value)
		}
	}
	words := strings.Fields(line)
	is := func(form string) bool { return matches(words, strings.Fields(form)) }
	switch {
	case is("qmrestore _ _"):
		form.Set("archive", words[1])
		form.Set("vmid", words[2])
		return s.postAsRoot(node, "/qemu", form)
	case is("pct restore _ _"):
		form.Set("vmid", words[2])
		form.Set("ostemplate", words[3])
		form.Set("restore", "1")
		return s.postAsRoot(node, "/lxc", form)
	case is("qm start _"), is("qm stop _"):
		return s.postAsRoot(node, "/qemu/"+words[2]+"/status/"+words[1], form)
	case is("pct start _"), is("pct stop _"):
		return s.postAsRoot(node, "/lxc/"+words[2]+"/status/"+words[1], form)
	}
	return fmt.Errorf("cannot run %q", line)
}

// postAsRoot starts a task on a node, and takes it to its end.
func (s *Server) postAsRoot(node, path string, form url.Values) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	var refusal *failure
	mux := http.NewServeMux()
	for pattern, handle := range s.routes() {
		mux.HandleFunc(pattern, func(_ http.ResponseWriter, r *http.Request) {
			_, refusal = handle(call{Request: r, user: "root@pam", grants: Grants{"/": rootPrivileges}})
		})
	}
	request := &http.Request{Method: http.MethodPost, URL: &url.URL{Path: "/nodes/" + node + path}, Form: form}
	mux.ServeHTTP(nil, request)
	if refusal != nil {
		return errors.New(refusal.reason)
	}
	started := s.tasks[len(s.tasks)-1]
	if started.exit == "" {
		started.finish()
	}
	if started.exit != "OK" {
		return errors.New(started.exit)
	}
	return nil
}
