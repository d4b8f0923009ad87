package e2e

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func rootsRepository(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range map[string]string{
		".planwarden.yaml": "" +
			"ignore: [attic]\nroots:\n  - {path: prod/web, depends_on: [.], watch: [play/**]}\n",
		"main.tf":                        "",
		"attic/main.tf":                  "",
		"prod/web/main.tf":               `module "vm" { source = "../../modules/vm" }`,
		"prod/web/.terraform/x/m.tf":     "",
		"prod/db/terragrunt.hcl":         `terraform { source = "../../modules//vm" }`,
		"prod/db/.terragrunt-cache/m.tf": "",
		"modules/vm/main.tf":             "",
	} {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644))
	}
	return dir
}

func runRoots(t *testing.T, dir string, args ...string) (stdout, stderr string, code int) {
	t.Helper()
	var out, errs bytes.Buffer
	cmd := planwarden(t, append([]string{"roots"}, args...)...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, &out, &errs
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return out.String(), errs.String(), cmd.ProcessState.ExitCode()
}

func TestRootsCommandListsWhatIsTouched(t *testing.T) {
	t.Parallel()
	dir, alias := rootsRepository(t), filepath.Join(t.TempDir(), "alias")
	must(t, os.Symlink(dir, alias))
	for _, tt := range []struct {
		changed []string
		want    string
	}{
		{nil, ". prod/db prod/web"},
		{[]string{"./modules/vm/main.tf"}, "prod/db prod/web"},
		{[]string{"modules/vm/"}, "prod/db prod/web"},
		{[]string{`prod\web\deleted,old.tf`, "main.tf"}, ". prod/web"},
		{[]string{filepath.Join(dir, "play", "site.yml")}, "prod/web"},
		{[]string{"README.md", "attic/main.tf"}, ""},
		{[]string{""}, ""},
	} {
		args := []string{alias, "--format", "json"}
		for _, name := range tt.changed {
			args = append(args, "--changed", name)
		}
		stdout, stderr, code := runRoots(t, "", args...)
		var listed []struct{ Path string }
		if err := json.Unmarshal([]byte(stdout), &listed); err != nil || code != 0 || listed == nil {
			t.Fatalf("%q: exit %d, %v\n%s%s", tt.changed, code, err, stdout, stderr)
		}
		var paths []string
		for _, root := range listed {
			paths = append(paths, root.Path)
		}
		if got := strings.Join(paths, " "); got != tt.want {
			t.Errorf("%q touches %q, want %q", tt.changed, got, tt.want)
		}
	}
}

func TestRootsCommandSaysWhy(t *testing.T) {
	t.Parallel()
	const want = `prod/db  (terragrunt, backend local)
    modules/vm/main.tf: module modules/vm, its terraform.source
prod/web  (backend local)
    modules/vm/main.tf: module modules/vm
    after: .
`
	if stdout, stderr, _ := runRoots(t, rootsRepository(t), "--changed", "modules/vm/main.tf"); stdout != want {
		t.Errorf("got:\n%s%s", stdout, stderr)
	}
}

func TestRootsCommandRefusesBadInput(t *testing.T) {
	t.Parallel()
	dir := rootsRepository(t)
	must(t, os.WriteFile(filepath.Join(dir, "attic", ".planwarden.yaml"), []byte("ignor: []"), 0o644))
	for args, want := range map[string]string{
		"--format yaml":        "use text or json",
		"missing":              "DIR must be the top folder",
		"main.tf":              "DIR must be the top folder",
		"--changed ../x.tf":    "is not within",
		"--changed /else/x.tf": "is not within",
		"attic":                ".planwarden.yaml",
	} {
		if stdout, stderr, code := runRoots(t, dir, strings.Fields(args)...); code != 1 || stdout != "" ||
			!strings.Contains(stderr, want) {
			t.Errorf("%s: exit %d\n%s%s", args, code, stdout, stderr)
		}
	}
}
