//go:build packaging

package deploy

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/planwarden/planwarden/internal/testbed"
)

type composeService struct {
	Command     []string
	Environment map[string]string
	Ports       []json.RawMessage
	Stop        string `json:"stop_grace_period"`
}

func TestComposeAsDocumented(t *testing.T) {
	top := t.TempDir()
	dir := filepath.Join(top, "deploy", "compose")
	must(t, os.MkdirAll(dir, 0o700))
	for _, name := range []string{"compose.yaml", "planwarden.example.yaml"} {
		write(t, filepath.Join(dir, name), read(t, filepath.Join("compose", name)))
	}
	write(t, filepath.Join(dir, ".env"), "PLANWARDEN_KEY=any\n")
	if out, err := try(t, dir, "docker-compose", "config"); err == nil || !strings.Contains(out, "openssl rand") {
		t.Errorf("with no password for Redis, got %v and:\n%s", err, out)
	}

	must(t, os.Remove(filepath.Join(dir, ".env")))
	run(t, top, "sh", "-ec", documented(t, "cd deploy/compose"))
	var project struct{ Services map[string]composeService }
	must(t, json.Unmarshal([]byte(run(t, dir, "docker-compose", "config", "--format", "json")), &project))
	service, store := project.Services["planwarden"], project.Services["redis"]
	for name, value := range service.Environment {
		t.Setenv(name, value)
	}
	stop, err := time.ParseDuration(service.Stop)
	must(t, err)
	cfg := wantServable(t, filepath.Join(dir, "config", "planwarden.yaml"), ":4141", stop)
	if len(store.Ports) > 0 {
		t.Error("Redis is published")
	}
	wantDurableRedis(t, store.Command, cfg.RedisURL)
}

// wantDurableRedis runs the container's command on a socket, and logs in as planwarden would.
func wantDurableRedis(t *testing.T, command []string, url string) {
	dir := t.TempDir()
	socket := filepath.Join(dir, "socket")
	server := exec.Command(testbed.Tool(t, command[0]),
		append(command[1:], "--port", "0", "--unixsocket", socket, "--dir", dir)...)
	must(t, server.Start())
	defer func() { _, _ = server.Process.Kill(), server.Wait() }()

	options, err := redis.ParseURL(url)
	must(t, err)
	options.Network, options.Addr, options.DialerRetries = "unix", socket, 600
	client := redis.NewClient(options)
	defer func() { _ = client.Close() }()
	for name, want := range map[string]string{
		"appendonly": "yes", "appendfsync": "always", "maxmemory-policy": "noeviction", "requirepass": options.Password,
	} {
		if got, err := client.ConfigGet(t.Context(), name).Result(); err != nil || got[name] != want || want == "" {
			t.Errorf("Redis has %v (%v), want %s %q", got, err, name, want)
		}
	}
}
