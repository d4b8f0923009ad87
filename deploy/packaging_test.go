//go:build packaging

package deploy

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/testbed"
)

// farewell is what a shutdown may need after its last apply, to report it.
const farewell = time.Minute

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return string(data)
}

func write(t *testing.T, path, text string) string {
	t.Helper()
	must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// try returns all that a tool printed in dir.
func try(t *testing.T, dir, tool string, args ...string) (string, error) {
	t.Helper()
	cmd := exec.Command(testbed.Tool(t, tool), args...)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func run(t *testing.T, dir, tool string, args ...string) string {
	t.Helper()
	out, err := try(t, dir, tool, args...)
	if err != nil {
		t.Fatalf("%s %q: %v\n%s", tool, args, err, out)
	}
	return out
}

// documented returns the block of code in docs/install.md that holds some text.
func documented(t *testing.T, text string) string {
	t.Helper()
	return testbed.Documented(t, "docs/install.md", text)
}

// wantServable loads a configuration, and checks that it fits a container or
// unit which is given so long to stop.
func wantServable(t *testing.T, path, listen string, stop time.Duration) *config.Server {
	t.Helper()
	cfg, err := config.Load(path)
	must(t, err)
	if cfg.Listen != listen || cfg.DataDir != "/var/lib/planwarden" {
		t.Errorf("it listens on %s and writes to %s", cfg.Listen, cfg.DataDir)
	}
	if needs := cfg.Limits.Drain + cfg.Limits.Grace + farewell; stop < needs {
		t.Errorf("a stop may take %s, and is given %s", needs, stop)
	}
	return cfg
}

// wantAgent loads an agent's file, and checks that it fits a container or unit which is given so long to stop.
func wantAgent(t *testing.T, text string, stop time.Duration) *config.Server {
	t.Helper()
	dir := t.TempDir()
	for _, secret := range regexp.MustCompile(`\$\{file:([\w.]+)}`).FindAllStringSubmatch(text, -1) {
		write(t, filepath.Join(dir, secret[1]), "planwarden@pve!test="+strings.Repeat("k", 32))
	}
	file, err := config.LoadAgent(write(t, filepath.Join(dir, "agent.yaml"), text))
	must(t, err)
	cfg := file.Executor()
	if needs := cfg.Limits.Drain + cfg.Limits.Grace + farewell; stop < needs {
		t.Errorf("a stop may take %s, and is given %s", needs, stop)
	}
	return cfg
}

func TestTheImageRunsTheDocumentedAgent(t *testing.T) {
	command := documented(t, "planwarden agent --config")
	stop, err := time.ParseDuration(regexp.MustCompile(`--stop-timeout (\d+)`).FindStringSubmatch(command)[1] + "s")
	must(t, err)
	data := wantAgent(t, testbed.Documented(t, "docs/agents.md", "server: https"), stop).DataDir
	dockerfile := read(t, "../Dockerfile")
	// A new volume gets the owner that its folder has in the image.
	if !strings.Contains(command, ":"+data+" ") ||
		!strings.Contains(dockerfile, "-o planwarden -g planwarden "+data+"\n") {
		t.Errorf("%s is no volume that the image's user can write", data)
	}
	if !strings.Contains(dockerfile, `ENTRYPOINT ["/sbin/tini", "--", "planwarden"]`) {
		t.Error("the image does not take `agent` for its command")
	}
}

func TestPromtoolAcceptsAndTestsEveryAlert(t *testing.T) {
	run(t, "prometheus", "promtool", "check", "rules", "alerts.yaml")
	run(t, "prometheus", "promtool", "test", "rules", "alerts_test.yaml")
	alerts := read(t, "prometheus/alerts.yaml")
	for _, match := range regexp.MustCompile(`- alert: (\w+)`).FindAllStringSubmatch(alerts, -1) {
		if !strings.Contains(read(t, "prometheus/alerts_test.yaml"), "- alertname: "+match[1]+"\n") {
			t.Errorf("no test makes %s fire", match[1])
		}
	}
	dir := t.TempDir()
	write(t, filepath.Join(dir, "alerts.yaml"), alerts)
	run(t, dir, "promtool", "check", "config",
		write(t, filepath.Join(dir, "prometheus.yml"), testbed.Documented(t, "docs/monitoring.md", "scrape_configs")))
}

func TestTheImageHasTheEnginesThatAreTested(t *testing.T) {
	dockerfile, pins := read(t, "../Dockerfile"), read(t, "../scripts/tools.sh")
	for _, engine := range []string{"tofu", "terraform", "terragrunt"} {
		pin := regexp.MustCompile(`\t` + engine + `\) echo \w+=(\S+)`).FindStringSubmatch(pins)[1]
		if want := "ARG " + strings.ToUpper(engine) + "_VERSION=" + pin + "\n"; !strings.Contains(dockerfile, want) {
			t.Errorf("the Dockerfile lacks %s", want)
		}
	}
}

func TestTheImagesContextHasTheSourceAndNoSecret(t *testing.T) {
	ignored := func(path string) bool {
		for pattern := range strings.Lines(read(t, "../.dockerignore")) {
			if doublestar.MatchUnvalidated(strings.TrimSpace(pattern)+"{,/**}", path) {
				return true
			}
		}
		return false
	}
	const files = `{{if and .Module .Module.Main}}{{range .GoFiles}}{{$.ImportPath}}/{{.}} {{end}}{{range ` +
		`.EmbedFiles}}{{$.ImportPath}}/{{.}} {{end}}{{end}}`
	for _, path := range append(strings.Fields(run(t, "..", "go", "list", "-deps", "-f", files, "./cmd/planwarden")),
		"scripts/engines.sh") {
		if ignored(strings.TrimPrefix(path, "github.com/planwarden/planwarden/")) {
			t.Errorf(".dockerignore leaves out %s", path)
		}
	}
	for _, path := range []string{"deploy/compose/.env", "planwarden.yaml", "planwarden-secrets/token",
		"planwarden-data/secret.key"} {
		if !ignored(path) {
			t.Errorf(".dockerignore lets in %s", path)
		}
	}
}
