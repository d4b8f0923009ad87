package setup

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/planwarden/planwarden/internal/cli/doctor"
	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/repo/roots"
)

func TestAPersonIsOfferedTheMoveOfEachLocalState(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("HOME", dir)
	good, bad := filepath.Join(dir, "terraform.tfstate"), filepath.Join(dir, "terraform.tfvars")
	for file, text := range map[string]string{
		good: "\ufeff" + `{"serial": 3, "lineage": "x"}`, bad: `token = "CANARY"`,
	} {
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	tree := fstest.MapFS{
		"dns/main.tf":       {Data: []byte(`resource "terraform_data" "a" {}`)},
		"prod/web/main.tf":  {Data: []byte(`resource "terraform_data" "a" {}`)},
		"remote/backend.tf": {Data: []byte("terraform {\n  backend \"s3\" {}\n}\n")},
	}
	branch := &defaultBranch{tree: tree, roots: roots.Discover(tree, config.Project{})}
	p := &person{answers: []string{"yes", "", "missing", bad, "~/terraform.tfstate", "a/b", ""}}
	s := &session{site: site{kind: config.Gitea}, path: "infra/lab", out: &doctor.Printer{Out: &p.screen}}
	s.Prompter = p

	moves, err := s.chooseMoves(branch)
	if err != nil || len(moves) != 1 || moves[0].root.Name != "prod/web" || moves[0].name != "lab-prod-web" {
		t.Fatalf("got %+v, %v after:\n%s", moves, err, &p.screen)
	}
	screen := p.screen.String()
	for _, want := range []string{"no such file", "it is not a state", `cannot be called "a/b"`} {
		if !strings.Contains(screen, want) || strings.Contains(screen, "CANARY") {
			t.Errorf("want %q, and no secret, in:\n%s", want, screen)
		}
	}

	p.answers = []string{""}
	if moves, err := s.chooseMoves(branch); err != nil || moves != nil {
		t.Errorf("Enter alone gave %+v, %v", moves, err)
	}
}

func TestTheStateJoinsARootsOwnEntry(t *testing.T) {
	const text = "roots:\n  - {name: dev, path: app}\n  - name: prod\n    path: app\n    var_files: [prod.tfvars]\n"
	project, err := config.ParseProject(config.ProjectFile, []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	branch := &defaultBranch{tree: fstest.MapFS{}, project: project, projectText: []byte(text)}
	prod := roots.Root{Name: "prod", Path: "app", Settings: project.RootsIn("app")[1]}
	change, err := branch.afterMove(move{root: prod, name: "1"}, config.GitLab)
	got := string(change.files[config.ProjectFile])
	if err != nil || got != text+"    state: gitlab\n    state_name: \"1\"\n" {
		t.Errorf("got %v and:\n%s", err, got)
	}
}
