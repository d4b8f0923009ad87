package engine

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/testbed"
)

func TestWhatTheCodeAsksForIsRefusedBeforeInit(t *testing.T) {
	requires := func(body string) string { return "terraform {\n required_providers {\n" + body + "\n}\n}\n" }
	for _, tt := range []struct{ root, module, file, want string }{
		{
			root: requires(`proxmox = { source = "BPG/proxmox", configuration_aliases = [proxmox.a] }`) +
				`resource "proxmox_vm" "a" {}`,
		},
		{
			root: requires(`p = { source = "registry.terraform.io/bpg/proxmox" }`) +
				"resource \"other_vm\" \"a\" {\n provider = p\n}",
		},
		{root: requires(`a = { source = "corp.example/infra/a" }`) + `resource "terraform_data" "a" {}`},
		{root: `resource "local_file" "a" {}`},
		{root: `resource "proxmox_vm" "a" {}`, file: "versions.tf.json"},
		{root: `data "external" "a" {}`, want: "list registry.opentofu.org/hashicorp/external,"},
		{root: requires(`null = "~> 3"`), want: "hashicorp/null"},
		{root: requires(`proxmox = { source = "evil.example/bpg/proxmox" }`), want: "evil.example/bpg/proxmox"},
		{root: requires(`a = { source = "infra/a" }`), want: "registry.opentofu.org/infra/a"},
		{
			root: requires(`proxmox = { source = "bpg/proxmox" }`), module: `resource "proxmox_vm" "a" {}`,
			want: "hashicorp/proxmox",
		},
		{file: "terraform.d/plugins/a", want: "has a terraform.d folder"},
	} {
		job := newJob(t, tofu, tt.root+"\nmodule \"m\" { source = \"../m\" }")
		job.AllowProviders = []string{"bpg/Proxmox", "hashicorp/l*", "corp.example/*/*"}
		if write(t, job.Tree+"/m/main.tf", tt.module); tt.file != "" {
			write(t, filepath.Join(job.Tree, "r", tt.file), "{}")
		}
		s := &Session{job: job, program: config.Engine{Name: tofu}}
		if err := s.checkProvidersInCode(readInitInputs(job.Tree, s.rootDir())); (err == nil) != (tt.want == "") ||
			!strings.Contains(fmt.Sprint(err), tt.want) {
			t.Errorf("%+v: %v", tt, err)
		}
	}
}

// orphanState needs a provider that no code names.
const orphanState = `{"version": 4, "serial": 1, "lineage": "l",
  "resources": [{"mode": "managed", "type": "local_file", "name": "a",
  "provider": "provider[\"example.com/acme/local\"]", "instances": [{"schema_version": 0, "attributes": {}}]}]}`

func TestWhatOnlyInitFindsIsRefusedBeforeItRuns(t *testing.T) {
	inJSON := `{"terraform": {"required_providers": {"local": {"source": "example.com/acme/local"}}}}`
	generated := fmt.Sprintf("generate \"p\" {\n path = \"p.tf\"\n if_exists = \"overwrite\"\n contents = %q\n}",
		usesLocal)
	for name, tt := range map[string]struct {
		engine, file, content string
		overridden            bool
	}{
		"in the state":             {tofu, "terraform.tfstate", orphanState, false},
		"in JSON":                  {terraform, "p.tf.json", inJSON, false},
		"overridden, in the state": {tofu, "terraform.tfstate", orphanState, true},
		"overridden, in JSON":      {terraform, "p.tf.json", inJSON, true},
		"overridden, generated":    {terragrunt, "terragrunt.hcl", generated, true},
		"generated":                {terragrunt, "terragrunt.hcl", generated, false},
	} {
		t.Run(name, func(t *testing.T) {
			testbed.Tool(t, tt.engine)
			t.Parallel()
			rc, _ := mirrorOf(t, stubPackage(t, "never run"))
			if tt.overridden {
				write(t, rc,
					fmt.Sprintf("provider_installation {\n dev_overrides { \"example.com/acme/local\" = %q }\n"+
						" filesystem_mirror { path = %[1]q }\n}", t.TempDir()))
			}
			job := newJob(t, tt.engine, "")
			job.Env, job.AllowProviders = map[string]string{"TF_CLI_CONFIG_FILE": rc}, []string{"acme/local"}
			if write(t, filepath.Join(job.Tree, "r", tt.file), tt.content); tt.overridden {
				job.Wrapped = terraform // Under Terragrunt, OpenTofu's init fails on an override that no mirror has.
			}
			s, err := newEngines().Open(job)
			must(t, err)
			if err := s.Init(t.Context()); !strings.Contains(fmt.Sprint(err),
				"allow_providers does not list example.com/acme/local,") {
				must(t, err)
				t.Error("init succeeded")
			}
		})
	}
}

func TestAnUnlistedOverrideThatIsNotNeededDoesNoHarm(t *testing.T) {
	t.Parallel()
	rc := t.TempDir() + "/rc"
	write(t, rc, fmt.Sprintf("provider_installation {\n dev_overrides { \"acme/local\" = %q }\n}", t.TempDir()))
	job := newJob(t, tofu, `resource "terraform_data" "a" {}`)
	job.Env, job.AllowProviders = map[string]string{"TF_CLI_CONFIG_FILE": rc}, []string{}
	initialized(t, job)
}
