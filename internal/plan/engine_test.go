package plan

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/testbed"
)

// root runs a real engine in a folder of its own.
type root struct {
	*testing.T
	engine, dir string
}

func (r root) run(args ...string) (string, error) {
	cmd := exec.CommandContext(r.Context(), r.engine, args...)
	cmd.Dir, cmd.Env = r.dir, []string{"CHECKPOINT_DISABLE=1", "PATH=" + os.Getenv("PATH"), "HOME=" + r.dir}
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func (r root) write(source string) {
	if err := os.WriteFile(filepath.Join(r.dir, "main.tf"), []byte(source), 0o600); err != nil {
		r.Fatal(err)
	}
}

func (r root) plan() *Plan {
	if out, err := r.run("plan", "-out=plan"); err != nil {
		r.Fatal(out)
	}
	out, err := r.run("show", "-json", "plan")
	if err != nil {
		r.Fatal(out)
	}
	return read(r, out, Options{})
}

func (r root) apply(source string) Ledger {
	r.write(source)
	p := r.plan()
	log, err := r.run("apply", "-json", "plan")
	l := ReadLedger(p.Changes, strings.NewReader(log), nil)
	if l.Complete != (err == nil) {
		r.Errorf("complete is %v, but the engine's result is %v:\n%s", l.Complete, err, log)
	}
	return l
}

func object(name string, lines ...string) string {
	return `resource "terraform_data" "` + name + "\" {\n" + strings.Join(lines, "\n") + "\n}\n"
}

const (
	createFirst = "lifecycle { create_before_destroy = true }"
	failCreate  = `provisioner "local-exec" { command = "exit 1" }`
	failDestroy = "provisioner \"local-exec\" {\nwhen = destroy\ncommand = \"exit 1\"\n}"
	renewed     = "triggers_replace = 2"
	stateOnly   = "moved {\nfrom = terraform_data.a\nto = terraform_data.moved\n}\n" +
		"removed {\nfrom = terraform_data.b\nlifecycle { destroy = false }\n}\n" +
		"import {\nto = terraform_data.imported\nid = \"x\"\n}\n"
)

func TestLedgerOfRealApplies(t *testing.T) {
	hookless := stateOnly + object("moved") + object("imported")
	for name, c := range map[string]struct {
		sources []string
		want    string
	}{
		"create before destroy": {[]string{object("a"), object("a", renewed, createFirst)},
			"a done gone; destructive; complete"},
		"its create fails": {[]string{object("a"), object("a", renewed, createFirst, failCreate)}, "a failed"},
		"the deposed object then goes": {[]string{object("a"), object("a", renewed, createFirst, failCreate),
			object("a", renewed, createFirst)},
			"a done gone, a done gone; destructive; complete"},
		"the deposed object stays": {[]string{object("a"), object("a", renewed, createFirst, failCreate),
			object("a", renewed, createFirst, failCreate)},
			"a failed, a not_started"},
		"a provisioner fails after the delete": {[]string{object("a"), object("a", renewed, failCreate)},
			"a failed gone; destructive"},
		"a provisioner fails before the delete": {[]string{object("a"), object("a", renewed, failDestroy)},
			"a failed; destructive"},
		"forget, import and move": {[]string{object("a") + object("b"), hookless},
			"b done, imported done, moved done; complete"},
		"those beside a failure": {[]string{object("a") + object("b"),
			hookless + object("z", failCreate)}, "b begun, imported done, moved done, z failed"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := root{t, testbed.Tool(t, "tofu"), t.TempDir()}
			var l Ledger
			for _, source := range c.sources {
				l = r.apply(source)
			}
			same(t, "ledger", outcomes(l), c.want)
		})
	}
}

func TestAReplanHasTheSameDigest(t *testing.T) {
	r := root{t, testbed.Tool(t, "tofu"), t.TempDir()}
	r.apply(object("a"))
	r.write(object("a", renewed) + object("b") + `output "id" { value = terraform_data.a.id }`)
	same(t, "digest", r.plan().Digest(), r.plan().Digest())
}

func TestDiagnosticsOfBrokenSource(t *testing.T) {
	r := root{t, testbed.Tool(t, "tofu"), t.TempDir()}
	r.write(object("a", `inptu = "literal-in-source"`))
	for _, args := range [][]string{{"plan", "-json"}, {"plan"}} {
		log, _ := r.run(args...)
		got := stored(t, ReadDiagnostics(strings.NewReader(log), nil))
		if !strings.Contains(got, `"summary":"Unsupported argument"`) || !strings.Contains(got, "main.tf") ||
			strings.Contains(got, "literal-in-source") {
			t.Errorf("%v: %s", args, got)
		}
	}
}

func TestEachErrorOfInitHasItsPlace(t *testing.T) {
	r := root{t, testbed.Tool(t, "tofu"), t.TempDir()}
	r.write("variable \"a\" {\n  odd = 1\n}\nvariable \"b\" {\n  odd = 2\n}\n")
	log, _ := r.run("init")
	var lines []int
	for _, d := range ReadDiagnostics(strings.NewReader(log), nil) {
		if d.File == "main.tf" && d.Summary == "Unsupported argument" && !strings.Contains(d.Detail, "Error:") {
			lines = append(lines, d.Line)
		}
	}
	if len(lines) != 2 || lines[1]-lines[0] != 3 {
		t.Errorf("errors on lines %v of:\n%s", lines, log)
	}
}
