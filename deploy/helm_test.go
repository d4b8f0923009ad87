//go:build packaging

package deploy

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/goccy/go-yaml"

	"github.com/planwarden/planwarden/internal/config"
)

const chart = "helm/planwarden"

// object has the fields that the tests read, of any kind.
type object struct {
	Kind string
	Data map[string]string
	Spec struct {
		Replicas int
		Volumes  []yaml.MapSlice `yaml:"volumeClaimTemplates"`
		Template struct {
			Spec struct {
				Stop     int `yaml:"terminationGracePeriodSeconds"`
				Security struct {
					NonRoot bool `yaml:"runAsNonRoot"`
				} `yaml:"securityContext"`
				Containers []map[string]any
			}
		}
	}
}

func documentedValues(t *testing.T) string {
	return write(t, filepath.Join(t.TempDir(), "values.yaml"), documented(t, "existingSecret:"))
}

// render lints the chart with some arguments, and returns its objects by kind.
func render(t *testing.T, args ...string) map[string]object {
	run(t, ".", "helm", append([]string{"lint", "--strict"}, args...)...)
	objects := map[string]object{}
	for _, text := range strings.Split(run(t, ".", "helm", append([]string{"template"}, args...)...), "---\n")[1:] {
		var o object
		must(t, yaml.Unmarshal([]byte(text), &o))
		objects[o.Kind] = o
	}
	return objects
}

func TestHelmRunsAnAgent(t *testing.T) {
	values := write(t, filepath.Join(t.TempDir(), "values.yaml"), documented(t, "mode: agent"))
	objects := render(t, chart, "--values", values)
	pod := objects["StatefulSet"].Spec.Template.Spec
	cfg := wantAgent(t, objects["ConfigMap"].Data["agent.yaml"], time.Duration(pod.Stop)*time.Second)
	container := pod.Containers[0]
	if fmt.Sprint(container["args"]) != "[agent --config /etc/planwarden/agent.yaml]" ||
		container["livenessProbe"] != nil || container["readinessProbe"] != nil ||
		len(objects) != 2 || cfg.DataDir != "/var/lib/planwarden" {
		t.Errorf("got %+v", objects)
	}
	render(t, chart, "--values", values, "--set", "replicas=2,config.secret_key=$\\{KEY\\}")
	for set, want := range map[string]string{
		"replicas=2":                 "several agents need config.secret_key",
		"config.token=in-full":       "token",
		"config.server=":             "an agent needs config.server",
		"ingress.host=a.example.com": "leave out ingress.host",
	} {
		out, err := try(t, ".", "helm", "template", chart, "--values", values, "--set", set)
		if err == nil || !strings.Contains(out, want) {
			t.Errorf("%s: got %v, want an error with %q:\n%s", set, err, want, out)
		}
	}
}

func TestHelmRendersAConfigurationThatLoads(t *testing.T) {
	run(t, ".", "helm", "lint", "--strict", chart)
	for name, value := range map[string]string{
		"FORGE_TOKEN": "token", "WEBHOOK_SECRET": "secret", "REDIS_URL": "redis://:password@redis:6379/0",
		"PLANWARDEN_KEY": strings.Repeat("k", 32),
	} {
		t.Setenv(name, value)
	}
	for _, c := range []struct {
		set      string
		replicas int
		drain    time.Duration
		objects  int
	}{
		{"replicas=1", 1, 30 * time.Minute, 4},
		{"drainSeconds=0,ingress.host=,config.limits.roots=7", 1, 0, 3},
		{
			"replicas=3,drainSeconds=7200,config.redis_url=$\\{REDIS_URL\\}," +
				"config.secret_key=$\\{PLANWARDEN_KEY\\},nodeSelector.a=b," +
				"extraEnv[0].name=TZ,extraVolumes[0].name=a,extraVolumeMounts[0].name=a,persistence.storageClass=fast",
			3,
			2 * time.Hour, 5},
	} {
		args := []string{chart, "--values", documentedValues(t), "--set", c.set}
		objects := render(t, args...)
		set := objects["StatefulSet"].Spec
		path := write(t, filepath.Join(t.TempDir(), "planwarden.yaml"), objects["ConfigMap"].Data["planwarden.yaml"])
		cfg := wantServable(t, path, ":4141", time.Duration(set.Template.Spec.Stop)*time.Second)
		if cfg.Limits.Drain != c.drain || set.Replicas != c.replicas || len(objects) != c.objects ||
			len(set.Volumes) != 1 || !set.Template.Spec.Security.NonRoot {
			t.Errorf("%s: got a drain of %s and %+v", c.set, cfg.Limits.Drain, objects)
		}
	}
}

func TestHelmKeepsTheWordsThatItTakesForBooleans(t *testing.T) {
	values := write(t, filepath.Join(t.TempDir(), "values.yaml"), `config:
  forges: {gitlab: {token: "${FORGE_TOKEN}"}}
  sandbox: {mode: off}
  chat: [{kind: slack, url: "https://chat.example.com/a", on: [failed]}]
  repos:
    - {match: a/**, chat: [{kind: slack, url: "https://chat.example.com/b", on: [drift]}]}
    - {match: b/**, chat: []}
`)
	t.Setenv("FORGE_TOKEN", "token")
	var o object
	must(t,
		yaml.Unmarshal([]byte(run(t, ".", "helm", "template", chart, "--values", values, "--show-only",
			"templates/configmap.yaml")), &o))
	cfg, err := config.Load(write(t, filepath.Join(t.TempDir(), "planwarden.yaml"), o.Data["planwarden.yaml"]))
	must(t, err)
	if cfg.Sandbox.Mode != config.SandboxOff || cfg.Chat[0].Wants("drift") || cfg.Repos[0].Chat[0].Wants("failed") ||
		cfg.Repos[1].Chat == nil {
		t.Errorf("got %s", o.Data["planwarden.yaml"])
	}
}

func TestHelmRefusesValuesThatWouldDoHarm(t *testing.T) {
	for set, want := range map[string]string{
		"replicas=2":                         "several replicas need config.redis_url",
		"config.redis_url=$\\{REDIS_URL\\}":  "needs config.secret_key",
		"config.forges.gitlab.token=in-full": "token",
		"config.agents.acme.token=in-full":   "token",
		"config.itop.password=in-full":       "password",
		"config.limits.drain=2h":             "set drainSeconds",
		"config.data_dir=/tmp":               "the chart sets",
		"replicaCount=2":                     "replicaCount",
	} {
		if out, err := try(t, ".", "helm", "template", chart, "--values", documentedValues(t), "--set",
			set); err == nil || !strings.Contains(out, want) {
			t.Errorf("%s: got %v, want an error with %q:\n%s", set, err, want, out)
		}
	}
}
