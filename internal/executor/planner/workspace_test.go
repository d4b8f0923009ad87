package planner

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/testbed"
)

// bucket is an S3 server on which only the credentials of an apply can write.
type bucket struct {
	t       *testing.T
	objects *s3mem.Backend
	// backend is the block for the state "app".
	backend string
}

func newBucket(b *bench) bucket {
	objects := s3mem.New()
	must(b.t, objects.CreateBucket("states"))
	s3 := gofakes3.New(objects).Server()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		reads := r.Method == http.MethodGet || r.Method == http.MethodHead
		if !reads && !strings.Contains(r.Header.Get("Authorization"), "Credential=writer/") {
			b.t.Errorf("a plan has called %s %s", r.Method, r.URL)
		}
		s3.ServeHTTP(w, r)
	}))
	b.t.Cleanup(server.Close)
	b.repo.Config.Env = map[string]string{
		"AWS_ACCESS_KEY_ID": "reader", "AWS_SECRET_ACCESS_KEY": "secret", "AWS_EC2_METADATA_DISABLED": "true",
		"AWS_ENDPOINT_URL": server.URL,
	}
	b.repo.Config.ApplyEnv = map[string]string{"AWS_ACCESS_KEY_ID": "writer"}
	return bucket{t: b.t, objects: objects, backend: fmt.Sprintf(`terraform {
  backend "s3" {
    bucket                      = "states"
    key                         = "app"
    region                      = "us-east-1"
    endpoints                   = { s3 = %q }
    use_path_style              = true
    skip_credentials_validation = true
    skip_requesting_account_id  = true
    skip_metadata_api_check     = true
    skip_s3_checksum            = true
  }
}
`, server.URL)}
}

func (s bucket) wantKeys(want string) {
	s.t.Helper()
	list, err := s.objects.ListBucket("states", nil, gofakes3.ListBucketPage{})
	must(s.t, err)
	var keys []string
	for _, object := range list.Contents {
		keys = append(keys, object.Key)
	}
	if got := strings.Join(keys, " "); got != want {
		s.t.Fatalf("the bucket has %q, want %q", got, want)
	}
}

// seed stores a state with one resource in a workspace.
func (s bucket) seed(workspace string) {
	const state = `{"version": 4, "terraform_version": "1.5.0", "serial": 1, "lineage": "l", "resources": [{
  "mode": "managed", "type": "terraform_data", "name": "old",
  "provider": "provider[\"terraform.io/builtin/terraform\"]", "instances": [{"attributes": {"id": "1"}}]}]}`
	key := strings.TrimPrefix("env:/"+workspace+"/app", "env:/default/")
	_, err := s.objects.PutObject("states", key, nil, strings.NewReader(state), int64(len(state)), nil)
	must(s.t, err)
}

// everyEngine runs a test with the settings of the root in app, and its files. A short run has only OpenTofu.
func everyEngine(t *testing.T, test func(t *testing.T, b *bench, settings string, files testbed.Files)) {
	for _, engine := range []string{"tofu", "terraform", "terragrunt"} {
		t.Run(engine, func(t *testing.T) {
			if testbed.Tool(t, engine); testing.Short() && engine != "tofu" {
				t.Skip("slow")
			}
			files := testbed.Files{}
			if engine == "terragrunt" {
				files["app/terragrunt.hcl"] = ""
			}
			test(t, newBench(t), "path: app, engine: "+engine, files)
		})
	}
}

func TestANewWorkspaceIsCreatedByItsFirstApply(t *testing.T) {
	everyEngine(t, func(t *testing.T, b *bench, settings string, files testbed.Files) {
		s3 := newBucket(b)
		s3.seed("dev")
		files["app/main.tf"] = s3.backend + resource(`"in ${terraform.workspace}"`)
		files[config.ProjectFile] = "roots: [{workspace: prod, " + settings + "}]"
		b.push(files)
		result := b.plan("app")
		wantAll(t, findingOf(result, "workspace-new"), "warn: The workspace `prod` does not exist", "has `dev`")
		wantAll(t, fmt.Sprint(result.Plan.Review.Changes), "in prod")
		s3.wantKeys("env:/dev/app")

		b.apply(b.job("app"), result.Bundle)
		s3.wantKeys("env:/dev/app env:/prod/app")
	})
}

func TestAWorkspaceThatComesOrGoesMakesAPlanStale(t *testing.T) {
	testbed.Costly(t)
	b := newBench(t)
	s3 := newBucket(b)
	b.push(testbed.Files{
		"app/main.tf": s3.backend + resource("1"), config.ProjectFile: "roots: [{path: app, workspace: prod}]",
	})
	preview := b.plan("app")
	s3.wantKeys("")

	s3.seed("prod")
	must(t, b.stage(b.job("app"), preview.Bundle, true).Close())
	existing := b.plan("app")
	wantNoFinding(t, existing, "workspace-new")

	_, err := s3.objects.DeleteObject("states", "env:/prod/app")
	must(t, err)
	wantAll(t, findingOf(b.plan("app"), "workspace-new"), "`prod` does not exist")
	must(t, b.stage(b.job("app"), existing.Bundle, true).Close())
	s3.wantKeys("")
}

func TestARootThatMissesItsWorkspaceIsBlocked(t *testing.T) {
	everyEngine(t, func(t *testing.T, b *bench, settings string, files testbed.Files) {
		s3 := newBucket(b)
		s3.seed("prod")
		s3.seed("dev")
		files["app/main.tf"], files[config.ProjectFile] = s3.backend+resource("1"), "roots: [{"+settings+"}]"
		b.push(files)
		wantAll(t, findingOf(b.plan("app"), "workspace-unset"), "block: ", "`dev` and `prod`", "`workspace: default`")
		if testing.Short() {
			return
		}

		named := "roots: [{name: app, %s}, {name: dev, workspace: dev, %[1]s}, %s]"
		b.push(testbed.Files{config.ProjectFile: fmt.Sprintf(named, settings, "")})
		wantAll(t, findingOf(b.plan("app"), "workspace-unset"), "The backend has `prod`.")
		b.push(testbed.Files{
			config.ProjectFile: fmt.Sprintf(named, settings, "{name: p, workspace: prod, "+settings+"}"),
		})
		wantNoFinding(t, b.plan("app"), "workspace-unset")

		b.push(testbed.Files{config.ProjectFile: "roots: [{workspace: default, " + settings + "}]"})
		wantNoFinding(t, b.plan("app"), "workspace-unset")

		s3.seed("default")
		b.push(testbed.Files{config.ProjectFile: "roots: [{" + settings + "}]"})
		job := b.job("app")
		job.Target = []string{"terraform_data.a"}
		wantNoFinding(t, b.planJob(job), "workspace-unset")
	})
}

func TestANewWorkspaceIsNotAmongThoseThatExist(t *testing.T) {
	testbed.Costly(t)
	b := newBench(t)
	s3 := newBucket(b)
	// With credentials that may write, terraform_remote_state creates the workspace that it reads.
	b.repo.Config.Env["AWS_ACCESS_KEY_ID"] = "writer"
	_, settings, _ := strings.Cut(s3.backend, `backend "s3"`)
	reads := "data \"terraform_remote_state\" \"prod\" {\n backend = \"s3\"\n workspace = \"prod\"\n config =" +
		settings
	b.push(testbed.Files{
		"app/main.tf": s3.backend + reads + resource("1"), config.ProjectFile: "roots: [{path: app, workspace: prod}]",
	})
	finding := findingOf(b.plan("app"), "workspace-new")
	s3.wantKeys("env:/prod/app")
	if !strings.Contains(finding, "`prod` does not exist") || strings.Contains(finding, "The backend has") {
		t.Errorf("the finding is %q", finding)
	}
}
