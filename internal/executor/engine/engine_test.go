package engine

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/executor/sandbox"
	"github.com/planwarden/planwarden/internal/testbed"
	"github.com/planwarden/planwarden/internal/testbed/httpstate"
)

func TestEnvironmentAndFiles(t *testing.T) {
	home := t.TempDir()
	write(t, filepath.Join(home, ".tofurc"), "# settings")
	for name, value := range map[string]string{
		"HOME": home, "TF_CLI_CONFIG_FILE": "", "GITLAB_TOKEN": "s3cret", "NO_PROXY": "pve",
	} {
		t.Setenv(name, value)
	}
	scriptAsTofu(t, "")
	job := newJob(t, "", "")
	job.Env = map[string]string{"A": "b", "TF_DATA_DIR": "/elsewhere"}
	job.Files = map[string]string{"~/.ssh/key": home + "/.tofurc", "r/link": home + "/.tofurc"}
	must(t, os.Symlink("main.tf", filepath.Join(job.Tree, "r", "link")))
	s, err := newEngines().Open(job)
	must(t, err)
	env := s.environ(nil)
	for _, want := range []string{"A=b", "NO_PROXY=pve", "TF_CLI_CONFIG_FILE=" + home + "/.tofurc",
		"TF_DATA_DIR=" + job.Scratch + "/data"} {
		if !slices.Contains(env, want) {
			t.Errorf("%s is not in %q", want, env)
		}
	}
	if strings.Contains(strings.Join(env, " "), "s3cret") {
		t.Error("the service's token reached the engine")
	}
	if read(s.home()+"/.ssh/key") != "# settings" || read(s.fromRoot("link")) != "# settings" ||
		read(s.fromRoot("main.tf")) != "" {
		t.Error("files are not in place, or went through a link")
	}

	must(t, os.Symlink("r", filepath.Join(job.Tree, "alias")))
	for want, spoil := range map[string]func(*Job){
		"symbolic link":         func(j *Job) { j.Files = map[string]string{"alias/x": home + "/.tofurc"} },
		"inside the repository": func(j *Job) { j.Files = map[string]string{"../x": home + "/.tofurc"} },
		"overlaps":              func(j *Job) { j.Scratch = filepath.Dir(j.Tree) },
		"not in the checkout":   func(j *Job) { j.Root = ".." },
		"not supported":         func(j *Job) { j.Engine = "pulumi" },
	} {
		bad := job
		spoil(&bad)
		if _, err := newEngines().Open(bad); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// scriptAsTofu stands in for an engine that misbehaves on cue.
func scriptAsTofu(t *testing.T, script string) {
	t.Helper()
	bin := t.TempDir()
	write(t, filepath.Join(bin, tofu), "#!/bin/sh\n[ $1 != --version ] || exit 0\n"+script)
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
}

func TestChildrenEnd(t *testing.T) {
	scriptAsTofu(t, "trap 'echo once >>interrupts' INT; exec 5>lock; flock 5; sleep 100 & touch ready; wait; wait")
	for name, confined := range map[string]*sandbox.Host{"in the sandbox": host(), "without one": nil} {
		t.Run("when cancelled "+name, func(t *testing.T) {
			s, err := newEngines().Open(newJob(t, tofu, ""))
			must(t, err)
			s.engines.opts.Sandbox = confined
			s.engines.opts.Grace *= 4
			ctx, cancel := context.WithCancel(t.Context())
			result := make(chan error)
			go func() { result <- s.Plan(ctx, PlanOptions{File: planFile}) }()
			eventually(t, "the child", func() bool { return exists(s.fromRoot("ready")) })
			cancel()
			if err := <-result; !errors.Is(err, context.Canceled) || read(s.fromRoot("interrupts")) != "once" {
				t.Errorf("Plan = %v, after interrupts %q", err, read(s.fromRoot("interrupts")))
			}
			awaitUnlocked(t, s.fromRoot("lock"))
		})
	}
	t.Run("with the service", func(t *testing.T) {
		job := newJob(t, tofu, "")
		kill := startService(t, job, t.TempDir())
		eventually(t, "the child", func() bool { return exists(filepath.Join(job.Tree, "r", "ready")) })
		kill()
		awaitUnlocked(t, filepath.Join(job.Tree, "r", "lock"))
	})
}

// awaitUnlocked waits for the end of the processes that hold a lock. In a PID namespace, their IDs would tell nothing.
func awaitUnlocked(t *testing.T, path string) {
	t.Helper()
	eventually(t, "the processes to end", func() bool {
		locked, err := probe(path, flocked)
		must(t, err)
		return !locked
	})
}

func TestLogIsBounded(t *testing.T) {
	var log tail
	for i := range 400_000 {
		_, _ = fmt.Fprintf(&log, "line %d\n", i)
	}
	if got := string(log.bytes()); len(got) > maxLog || !strings.HasPrefix(got, "line ") ||
		!strings.HasSuffix(got, "line 399999\n") {
		t.Errorf("kept %d bytes, from %.20q", len(got), got)
	}
}

func TestFailureAndLocalState(t *testing.T) {
	bothEngines(t, func(t *testing.T, engine string) {
		job := newJob(t, engine, `output "o" { value = file("gone-${terraform.workspace}") }`)
		job.Workspace = "prod"
		s := initialized(t, job)
		if state, err := s.State(); err != nil || !state.Local {
			t.Errorf("State = %+v, %v", state, err)
		}
		if version := s.Version(t.Context()); !strings.Contains(version, " 1.") {
			t.Errorf("Version = %q", version)
		}
		var failure *Error
		err := s.Plan(t.Context(), PlanOptions{File: planFile})
		if !errors.As(err, &failure) || !strings.Contains(string(failure.Log), "gone-prod") ||
			err.Error() != "plan failed" {
			must(t, err)
			t.Error("the plan succeeded")
		}
	})
}

func TestOneStateOverTLSHasOneKey(t *testing.T) {
	bothEngines(t, func(t *testing.T, engine string) {
		server := httptest.NewTLSServer(httpstate.New())
		defer server.Close()
		engines := New(Options{CAFile: filepath.Join(t.TempDir(), "ca.pem")})
		write(t, engines.opts.CAFile,
			string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
		state := func(block, address string) State {
			job := newJob(t, engine, block)
			job.Env = map[string]string{"TF_HTTP_ADDRESS": address}
			s, err := engines.Open(job)
			must(t, err)
			must(t, s.Init(t.Context()))
			state, err := s.State()
			must(t, err)
			return state
		}
		const empty = "terraform {\n backend \"http\" {}\n}"
		inBlock := state(httpstate.Backend(server.URL, "a"), "")
		inEnv, other := state(empty, strings.Replace(server.URL, "//", "//me:pw@", 1)+"/a"),
			state(empty, server.URL+"/b")
		if inBlock.Local || inBlock != inEnv || inBlock == other {
			t.Errorf("states: %+v, %+v, %+v", inBlock, inEnv, other)
		}
	})
}

func TestACustomersCAIsTrustedInItsJobsAlone(t *testing.T) {
	testbed.Tool(t, tofu)
	t.Parallel()
	server := httptest.NewTLSServer(httpstate.New())
	defer server.Close()
	ca := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	engines := New(Options{})
	for _, caCerts := range []string{ca, ""} {
		job := newJob(t, tofu, httpstate.Backend(server.URL, "a"))
		job.CACerts, job.Env = caCerts, map[string]string{"TF_HTTP_RETRY_MAX": "0"}
		s, err := engines.Open(job)
		must(t, err)
		if err := s.Init(t.Context()); (err == nil) != (caCerts != "") {
			t.Errorf("with %d bytes of certificates, got %v", len(caCerts), err)
		}
	}
}

func TestBackendAddress(t *testing.T) {
	env := environment{"AWS_ENDPOINT_URL_S3": "https://MinIO:443/"}
	for _, tt := range []struct {
		kind, a, b string
		same       bool
	}{
		{"s3", `{"bucket":"b","key":"k","secret_key":"x"}`,
			`{"bucket":"b","key":"k","endpoints":{"s3":"https://minio"}}`, true},
		{"s3", `{"bucket":"b","key":"k"}`, `{"bucket":"b","key":"j"}`, false},
		{"http", `{"address":"http://h/s?id=1&token=x"}`, `{"address":"http://h/s/?id=1"}`, true},
		{"http", `{"address":"http://h/s?id=1"}`, `{"address":"http://h/s?id=2"}`, false},
		{"pg", `{"conn_str":"postgres://u:p@db/tf?sslmode=disable"}`,
			`{"conn_str":"host=db port=5432 dbname=tf password='a b'"}`, true},
		{"pg", `{"conn_str":"postgres://db/tf"}`, `{"conn_str":"postgres://db/tf","schema_name":"web"}`, false},
		{"gcs", `{"bucket":"b","prefix":"a"}`, `{"bucket":"b","prefix":"b"}`, false},
	} {
		a, b := backend{Type: tt.kind}, backend{Type: tt.kind}
		must(t, errors.Join(json.Unmarshal([]byte(tt.a), &a.Config), json.Unmarshal([]byte(tt.b), &b.Config)))
		if slices.Equal(a.address(env, "default"), b.address(env, "default")) != tt.same {
			t.Errorf("%s and %s: same = %t", tt.a, tt.b, !tt.same)
		}
	}
}
