package chat

import (
	"encoding/json"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/planwarden/planwarden/internal/testbed"
)

// Ntfy is a real ntfy server on loopback, which ends with its test.
type Ntfy struct {
	t   testing.TB
	url string
}

// Notification is a message as ntfy gives it to a subscriber.
type Notification struct {
	Title, Message, Click string
	Priority              int
	Actions               []struct{ Label, URL string }
	ContentType           string `json:"content_type"`
}

// StartNtfy returns once the server answers. Settings are lines of its server.yml.
func StartNtfy(t testing.TB, settings string) *Ntfy {
	t.Helper()
	program, dir := testbed.Tool(t, "ntfy"), t.TempDir()
	file := filepath.Join(dir, "server.yml")
	if err := os.WriteFile(file, []byte("log-file: ntfy.log\n"+settings), 0o600); err != nil {
		t.Fatal(err)
	}
	// Another process may take the port before ntfy does.
	for range 3 {
		address := "127.0.0.1:" + testbed.Port(t)
		cmd := exec.Command(program, "serve", "--config", file, "--listen-http", address)
		cmd.Dir = dir
		if n := (&Ntfy{t: t, url: "http://" + address}); n.launch(cmd) {
			return n
		}
	}
	log, err := os.ReadFile(filepath.Join(dir, "ntfy.log"))
	t.Fatalf("ntfy did not start (%v):\n%s", err, log)
	return nil
}

// URL is the address of a topic.
func (n *Ntfy) URL(topic string) string { return n.url + "/" + topic }

// Notifications returns the messages that a topic has received, oldest first.
func (n *Ntfy) Notifications(topic string) (all []Notification) {
	n.t.Helper()
	response, err := http.Get(n.URL(topic) + "/json?poll=1")
	if err != nil {
		n.t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	for decoder := json.NewDecoder(response.Body); decoder.More(); {
		var next Notification
		if err := decoder.Decode(&next); err != nil || response.StatusCode != http.StatusOK {
			n.t.Fatalf("ntfy answered %s: %v", response.Status, err)
		}
		all = append(all, next)
	}
	return all
}

func (n *Ntfy) launch(cmd *exec.Cmd) bool {
	n.t.Helper()
	if err := cmd.Start(); err != nil {
		n.t.Fatal(err)
	}
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	n.t.Cleanup(func() {
		_ = cmd.Process.Kill() // it may have ended by itself
		<-ended
	})
	deadline := time.Now().Add(time.Minute)
	for len(ended) == 0 && time.Now().Before(deadline) {
		if response, err := http.Get(n.url + "/v1/health"); err == nil {
			return response.Body.Close() == nil && response.StatusCode == http.StatusOK
		}
		time.Sleep(20 * time.Millisecond)
	}
	return false
}
