package roots

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/planwarden/planwarden/internal/config"
)

// discover finds the roots under a project file, by name.
func (f files) discover(t *testing.T, projectFile string) map[string]Root {
	t.Helper()
	project, err := config.ParseProject(config.ProjectFile, []byte(projectFile))
	if err != nil {
		t.Fatal(err)
	}
	byName := map[string]Root{}
	for _, root := range Discover(f.fs(), project) {
		byName[root.Name] = root
	}
	return byName
}

func TestDependsOnTakesNamesAndFolders(t *testing.T) {
	found := files{
		"net/m.tf": "", "app/m.tf": "", "dns/m.tf": "",
		"unit/terragrunt.hcl": `dependencies { paths = ["../net"] }`, "unit/m.tf": "",
	}.discover(t, `
roots:
  - {name: net-dev, path: net, workspace: dev}
  - {name: net-prod, path: net, workspace: prod}
  - {path: app, depends_on: [net-prod]}
  - {path: dns, depends_on: [net]}
`)
	for name, want := range map[string][]string{
		"app": {"net-prod"}, "dns": {"net-dev", "net-prod"}, "unit": {"net-dev", "net-prod"},
	} {
		if diff := cmp.Diff(want, found[name].DependsOn); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestNameOfAnotherRootsFolder(t *testing.T) {
	project := config.Project{Roots: []config.Root{{Name: "prod", Path: "app"}}}
	err := CheckNames(Discover(files{"app/m.tf": "", "prod/m.tf": ""}.fs(), project))
	if err == nil || !strings.Contains(err.Error(), "in app and in prod are both called prod") {
		t.Errorf("got %v", err)
	}
}

// Plans that an earlier release stored are kept only while this text stays the same.
func TestSettingsTextOfUnnamedRoot(t *testing.T) {
	root := files{"a/m.tf": ""}.root(t, "a", config.Root{Workspace: "w", VarFiles: []string{"v"}})
	const want = `"a" "" {"a" "" "" "" "w" "" ["v"] [] [] [] "" "" []}` + "\n"
	if got := string(root.settingsText()); got != want {
		t.Errorf("got %s", got)
	}
}
