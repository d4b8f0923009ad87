package planner

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/executor/engine"
	"github.com/planwarden/planwarden/internal/testbed"
)

const include = "include \"root\" {\n path = find_in_parent_folders(\"root.hcl\")\n}\n"

func bothTerragrunts(t *testing.T, test func(t *testing.T, b *bench, major string)) {
	t.Parallel()
	for major, program := range map[string]string{"0": "terragrunt0", "1": "terragrunt"} {
		t.Run(major+".x", func(t *testing.T) {
			if major == "0" && testing.Short() {
				t.Skip("the stories of package e2e run 0.x")
			}
			b := newBench(t)
			b.opts.Engines = engine.New(engine.Options{
				Runner: runner(t), Programs: []config.Engine{{Name: "terragrunt", Path: testbed.Tool(t, program)}},
			})
			b.merge(testbed.Files{"root.hcl": fmt.Sprintf(`remote_state {
  backend  = "http"
  generate = { path = "backend.tf", if_exists = "overwrite" }
  config   = { address = "%s/${path_relative_to_include()}" }
}`, b.stateURL)})
			test(t, b, major)
		})
	}
}

func TestUnitsAndMockOutputs(t *testing.T) {
	bothTerragrunts(t, func(t *testing.T, b *bench, _ string) {
		consumer := func(settings string) string {
			return include + "terraform {\n source = \"../modules//app\"\n}\ndependency \"a\" {\n" +
				" config_path = \"../a\"\n" + settings + "\n}\ninputs = { in = dependency.a.outputs.id }"
		}
		b.push(testbed.Files{
			"a/terragrunt.hcl": include,
			"a/main.tf":        resource(`"real"`) + `output "id" { value = terraform_data.a.output }`,
			"b/terragrunt.hcl": consumer("mock_outputs = { id = \"mock\" }\n" +
				"mock_outputs_allowed_terraform_commands = [\"plan\"]"),
			"modules/app/main.tf": "variable \"in\" {}\n" + resource("var.in"),
		})
		wantMocked := func(want ...string) Result {
			t.Helper()
			result := b.plan("b")
			if !slices.Equal(result.Plan.Mocked, want) {
				t.Fatalf("mocked = %q, want %q", result.Plan.Mocked, want)
			}
			return result
		}
		wantOnlyThePlan(t, wantMocked("a"))
		b.deploy("a")
		result := wantMocked()
		if !strings.Contains(result.Plan.Engine, "under Terragrunt") || len(result.Plan.Locks) != 1 {
			t.Errorf("the plan is %+v", result.Plan)
		}
		wantOnlyThePlan(t, result)
		b.wantNowhere("\"real\"}")
		b.apply(b.job("b"), result.Bundle)
		b.wantLive("b", "terraform_data.a", "real")

		b.push(testbed.Files{
			"b/terragrunt.hcl": consumer("mock_outputs = { id = \"mock\", new = \"mock\" }\n" +
				"mock_outputs_merge_strategy_with_state = \"shallow\""),
			"modules/app/more.tf": `resource "terraform_data" "more" {}`,
		})
		result = wantMocked("a")

		moved := strings.ReplaceAll(string(b.states.State("a")), "real", "moved")
		b.states.ServeHTTP(httptest.NewRecorder(),
			httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/a", strings.NewReader(moved)))
		must(t, b.stage(b.job("b"), result.Bundle, true).Close())
	})
}

func TestMocksThatRenderDoesNotList(t *testing.T) {
	testbed.Costly(t)
	bothTerragrunts(t, func(t *testing.T, b *bench, _ string) {
		dependency := func(name, settings string) string {
			return fmt.Sprintf("dependency %q {\n config_path = \"../%[1]s\"\n"+
				" mock_outputs = { id = \"mock\" }\n %s\n}\n", name, settings)
		}
		b.push(testbed.Files{
			"hidden/terragrunt.hcl": include, "hidden/main.tf": `output "id" { value = "real" }`,
			"off/terragrunt.hcl": "", "off/main.tf": "",
			"u/more.hcl": dependency("hidden", ""), "u/main.tf": "",
			"u/terragrunt.hcl": dependency("off", "enabled = false") +
				"locals {\n more = read_terragrunt_config(\"more.hcl\")\n}\n" +
				"inputs = { a = local.more.dependency.hidden.outputs.id, b = dependency.off.outputs.id }",
		})
		if mocked := b.plan("u").Plan.Mocked; !slices.Equal(mocked, []string{"hidden", "off"}) {
			t.Errorf("mocked = %q", mocked)
		}
		b.deploy("hidden")
		if mocked := b.plan("u").Plan.Mocked; !slices.Equal(mocked, []string{"off"}) {
			t.Errorf("with real outputs, mocked = %q", mocked)
		}
		for mocks, want := range map[string]string{
			`id = "mock"`: "[off]", `id = "mock", new = "mock"`: "[hidden off]",
		} {
			merging := dependency("hidden", `mock_outputs_merge_strategy_with_state = "shallow"`)
			b.push(testbed.Files{"u/more.hcl": strings.Replace(merging, `id = "mock"`, mocks, 1)})
			if mocked := b.plan("u").Plan.Mocked; fmt.Sprint(mocked) != want {
				t.Errorf("with %s merged in, mocked = %q", mocks, mocked)
			}
		}
	})
}

func TestAUnitsFailuresAreNotHidden(t *testing.T) {
	bothTerragrunts(t, func(t *testing.T, b *bench, _ string) {
		tries := t.TempDir() + "/tries"
		b.push(testbed.Files{
			"broken/terragrunt.hcl": "inputs = { a = nonsense }", "broken/main.tf": "",
			"a/terragrunt.hcl": include + "errors {\n retry \"all\" {\n retryable_errors = [\".*\"]\n" +
				" max_attempts = 2\n sleep_interval_sec = 0\n}\n}",
			"a/main.tf": fmt.Sprintf("resource \"terraform_data\" \"a\" {\n"+
				" provisioner \"local-exec\" { command = \"echo once >>%s; exit 1\" }\n}", tries),
		})
		b.fails("broken", "[{Unknown variable ", "nonsense", "terragrunt.hcl")
		exit, dir := b.run(b.job("a"), b.plan("a").Bundle)
		if wantAll(t, read(engine.LogPath(dir)), `"type":"apply_errored"`); exit.Code != 1 || read(tries) != "once" {
			t.Errorf("the apply ended as %+v, after %q", exit, read(tries))
		}
	})
}

func TestAPlanCreatesNoBucket(t *testing.T) {
	bothTerragrunts(t, func(t *testing.T, b *bench, _ string) {
		buckets := s3mem.New()
		server := httptest.NewServer(gofakes3.New(buckets).Server())
		defer server.Close()
		b.repo.Config.Env = map[string]string{
			"AWS_ACCESS_KEY_ID": "id", "AWS_SECRET_ACCESS_KEY": "secret", "AWS_EC2_METADATA_DISABLED": "true",
			"AWS_ENDPOINT_URL": server.URL,
		}
		b.push(testbed.Files{"a/terragrunt.hcl": include, "a/main.tf": resource("1"),
			"root.hcl": fmt.Sprintf(`remote_state {
  backend  = "s3"
  generate = { path = "backend.tf", if_exists = "overwrite" }
  config = {
    bucket = "states", key = "a", region = "us-east-1", endpoint = %q, force_path_style = true
    skip_credentials_validation = true, skip_requesting_account_id = true, skip_metadata_api_check = true
  }
}`, server.URL)})
		b.fails("a", "a plan never creates it")
		if made, err := buckets.ListBuckets(); err != nil || len(made) > 0 {
			t.Errorf("the buckets are %v, %v", made, err)
		}
	})
}

func TestAUnitsProgramsIncludeThoseOfItsSource(t *testing.T) {
	bothTerragrunts(t, func(t *testing.T, b *bench, _ string) {
		b.push(testbed.Files{
			"a/terragrunt.hcl": include + `terraform { source = "../modules//app" }`,
			"modules/app/main.tf": `resource "terraform_data" "a" {
  provisioner "local-exec" { command = "true" }
}`,
		})
		if programs := b.plan("a").Plan.Programs; len(programs) != 1 {
			t.Errorf("the programs are %q", programs)
		}
	})
}
