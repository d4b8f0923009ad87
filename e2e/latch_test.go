package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/planwarden/planwarden/internal/testbed"
)

// Scripts run in the sandbox, which shares no folder with a test. So they call it over HTTP.
const curl = "curl -fsS --noproxy 127.0.0.1 "

// serveScripts returns the address of a handler for scripts.
func serveScripts(t testing.TB, handler http.HandlerFunc) string {
	testbed.Tool(t, "curl")
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// latch stops an apply at a script until the test opens it.
type latch struct {
	t       *testing.T
	url     string
	arrived atomic.Int32
	open    func()
}

func newLatch(t *testing.T) *latch {
	opened := make(chan struct{})
	l := &latch{t: t, open: sync.OnceFunc(func() { close(opened) })}
	l.url = serveScripts(t, func(http.ResponseWriter, *http.Request) {
		l.arrived.Add(1)
		<-opened
	})
	t.Cleanup(l.open)
	return l
}

// script notes that it ran, and waits. It gives up when the test has ended.
func (l *latch) script() string { return curl + l.url }

func (l *latch) runs() int { return int(l.arrived.Load()) }

func (l *latch) reached() {
	l.t.Helper()
	eventually(l.t, "the apply to reach its script", func() bool { return l.runs() > 0 })
}

// diary keeps what scripts send it.
type diary struct {
	url string
	// shut makes those scripts fail.
	shut atomic.Bool

	mu      sync.Mutex
	entries []byte
}

func newDiary(t testing.TB) *diary {
	d := &diary{}
	d.url = serveScripts(t, func(w http.ResponseWriter, r *http.Request) {
		entry, err := io.ReadAll(r.Body)
		if err != nil || d.shut.Load() {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		d.mu.Lock()
		defer d.mu.Unlock()
		d.entries = append(d.entries, entry...)
	})
	return d
}

// script runs a command, and adds what that prints.
func (d *diary) script(command string) string {
	return command + " | " + curl + "--data-binary @- " + d.url
}

func (d *diary) text() string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return string(d.entries)
}

// outside is a value that plans read from outside the repository, through a data source.
type outside struct {
	url   string
	value atomic.Pointer[string]
	reads atomic.Int32
	// pause keeps each reader waiting while it is locked.
	pause sync.RWMutex
}

func newOutside(t *testing.T, value string) *outside {
	o := &outside{}
	o.set(value)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		o.reads.Add(1)
		o.pause.RLock()
		defer o.pause.RUnlock()
		_, _ = io.WriteString(w,
			fmt.Sprintf(`{"version":4,"serial":1,"lineage":"outside","outputs":{"value":{"type":"string","value":%q}}}`,
				*o.value.Load()))
	}))
	t.Cleanup(server.Close)
	o.url = server.URL
	return o
}

func (o *outside) set(value string) { o.value.Store(&value) }

// hold makes plans hang until the returned function is called.
func (o *outside) hold(t *testing.T) func() {
	o.pause.Lock()
	resume := sync.OnceFunc(o.pause.Unlock)
	t.Cleanup(resume)
	return resume
}

// hcl defines local.outside.
func (o *outside) hcl() string {
	return fmt.Sprintf(`data "terraform_remote_state" "outside" {
  backend = "http"
  config  = { address = %q }
}
locals {
  outside = data.terraform_remote_state.outside.outputs.value
}
`, o.url)
}

// vmFromOutside is a vm whose attribute, "input" or "triggers_replace", is local.outside.
func vmFromOutside(name, attribute string) string {
	return fmt.Sprintf("resource \"terraform_data\" %q {\n  %s = local.outside\n}\n", name, attribute)
}
