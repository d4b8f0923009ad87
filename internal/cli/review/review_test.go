package review

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/report"
	"github.com/planwarden/planwarden/internal/testbed"
	"github.com/planwarden/planwarden/internal/testbed/corpus"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func run(t *testing.T, planJSON string, o Options) Result {
	t.Helper()
	o.Plan, o.Stdin = "-", strings.NewReader(planJSON)
	result, err := Run(t.Context(), o)
	must(t, err)
	return result
}

func render(t *testing.T, r Result, format Format) string {
	t.Helper()
	var out bytes.Buffer
	must(t, r.Write(&out, Output{Format: format}))
	return out.String()
}

// tree writes files, given as name and text in turn, into a new folder.
func tree(t *testing.T, files ...string) string {
	t.Helper()
	top := t.TempDir()
	for i := 0; i < len(files); i += 2 {
		name := filepath.Join(top, files[i])
		must(t, os.MkdirAll(filepath.Dir(name), 0o700))
		must(t, os.WriteFile(name, []byte(files[i+1]), 0o600))
	}
	return top
}

type printed struct {
	Counts      map[string]int
	Fingerprint string
	Changes     []plan.Change
	Findings    []struct{ Rule, Severity, File string }
}

func parsed(t *testing.T, r Result) (p printed) {
	t.Helper()
	must(t, json.Unmarshal([]byte(render(t, r, JSON)), &p))
	return p
}

func TestCorpusInEveryFormat(t *testing.T) {
	corpus.Each(t, func(t *testing.T, c corpus.Case) {
		result := run(t, string(c.JSON), Options{Dir: c.Dir})
		for _, format := range allFormats {
			text := render(t, result, format)
			for _, secret := range append(c.Secrets, "CANARY") {
				if strings.Contains(text, secret) {
					t.Errorf("%s shows %s", format, secret)
				}
			}
			for _, address := range c.Destructive {
				if !strings.Contains(text, address) && !strings.Contains(text, corpus.Quote(address)) {
					t.Errorf("%s does not name %s", format, address)
				}
			}
		}
		got := parsed(t, result)
		same(t, "counts", got.Counts, c.Counts)
		if len(c.Destructive) > 0 && !regexp.MustCompile(`^[0-9a-f]{12}$`).MatchString(got.Fingerprint) {
			t.Errorf("the fingerprint of a loss is %q", got.Fingerprint)
		}
		checkSARIF(t, result)
	})
}

// checkSARIF follows each result to its rule, and to its line in the source.
func checkSARIF(t *testing.T, result Result) {
	t.Helper()
	var log struct {
		Version string
		Runs    []struct {
			Tool struct {
				Driver struct{ Rules []struct{ ID string } }
			}
			Results []struct {
				RuleID, Level string
				RuleIndex     int
				Locations     []struct {
					PhysicalLocation struct {
						ArtifactLocation struct{ URI string }
						Region           struct{ StartLine int }
					}
				}
			}
		}
	}
	must(t, json.Unmarshal([]byte(render(t, result, SARIF)), &log))
	same(t, "version", log.Version, "2.1.0")
	same(t, "results", len(log.Runs[0].Results), len(result.Review.Findings))
	for i, r := range log.Runs[0].Results {
		f := result.Review.Findings[i]
		same(t, "rule", []string{r.RuleID, log.Runs[0].Tool.Driver.Rules[r.RuleIndex].ID}, []string{f.Rule, f.Rule})
		same(t, "level", r.Level, map[string]string{
			"info": "note", "warn": "warning", "confirm": "error", "block": "error",
		}[f.Severity.String()])
		at := r.Locations[0].PhysicalLocation
		source, err := os.ReadFile(filepath.Join(topOf(t, result), at.ArtifactLocation.URI))
		if line := at.Region.StartLine; err != nil || f.File != "" && line != f.Line || line < 1 ||
			line > 1+bytes.Count(source, []byte("\n")) {
			t.Errorf("%s is at %+v: %v", f.Rule, at, err)
		}
	}
}

// topOf allows for a copy of this repository that is no git checkout.
func topOf(t *testing.T, result Result) string {
	if result.Root == "." {
		return corpus.Path("plans", filepath.Base(t.Name()))
	}
	return testbed.Top()
}

// The expected counts are those in the table that comes with the plans.
func TestPlansOfOtherProjectsAreCounted(t *testing.T) {
	dir := testbed.Outside("plans")
	table, err := os.ReadFile(filepath.Join(dir, "SOURCES.md"))
	if err != nil {
		t.Skip("the published plans are not here")
	}
	rows := regexp.MustCompile(`(?m)^\| (\S+\.json) \|[^|]*\|[^|]*\| ([^|]*) \|`).FindAllStringSubmatch(string(table),
		-1)
	files, _ := filepath.Glob(filepath.Join(dir, "*.json"))
	same(t, "plans in the table", len(rows), len(files))
	for _, row := range rows {
		result, err := Run(t.Context(), Options{Plan: filepath.Join(dir, row[1])})
		if errored := row[2] == "errored"; errored || err != nil {
			same(t, row[1]+" is errored", errored && errors.Is(err, plan.ErrErrored), true)
			continue
		}
		same(t, row[1], parsed(t, result).Counts, listedCounts(row[2]))
		for _, format := range allFormats {
			if work := row[2] != "nothing" && row[2] != "drifted: 1"; work &&
				strings.Contains(strings.ToLower(render(t, result, format)), "no changes") {
				t.Errorf("%s reads as no changes in %s", row[1], format)
			}
		}
	}
}

func listedCounts(contents string) map[string]int {
	counts := map[string]int{"create": 0, "update": 0, "replace": 0, "delete": 0, "forget": 0, "import": 0, "move": 0}
	aliases := strings.NewReplacer("delete+create", "replace", "create+delete", "replace", "moved:", "move",
		"importing:", "import")
	for part := range strings.SplitSeq(aliases.Replace(contents), ", ") {
		number, word, _ := strings.Cut(part, " ")
		if _, wordFirst := counts[number]; wordFirst {
			number, word = word, number
		}
		if _, counted := counts[word]; counted {
			n, _ := strconv.Atoi(number)
			counts[word] += n
		}
	}
	return counts
}

func TestTheNearestConfigurationAndTheTop(t *testing.T) {
	const lenient, strict = "rules: {disposable: [a]}", "rules: {severity: {destroy: block}}"
	planJSON := corpus.Plan(corpus.Resource("a.b", "delete", ""))
	for name, c := range map[string]struct {
		files                  []string
		config, root, severity string
	}{
		"none":           {nil, "", ".", "confirm"},
		"above the root": {[]string{".planwarden.yaml", strict}, "", "prod/web", "block"},
		"the nearer of two": {[]string{".planwarden.yaml", strict, "prod/.planwarden.yaml", lenient}, "",
			"web", "off"},
		"git decides the top":    {[]string{".git", "", "prod/.planwarden.yaml", strict}, "", "prod/web", "block"},
		"none beyond a checkout": {[]string{".planwarden.yaml", lenient, "prod/.git/HEAD", ""}, "", "web", "confirm"},
		"a given one is the last": {[]string{".planwarden.yaml", lenient, "other.yaml", strict}, "other.yaml",
			"prod/web", "block"},
	} {
		top := tree(t, append(c.files, "prod/web/main.tf", "terraform {\n  backend \"http\" {}\n}")...)
		o := Options{Dir: filepath.Join(top, "prod/web")}
		if c.config != "" {
			o.Config = filepath.Join(top, c.config)
		}
		result, severity := run(t, planJSON, o), "off"
		for _, f := range result.Review.Findings {
			if f.Rule == "destroy" {
				severity = f.Severity.String()
			}
		}
		same(t, name, []string{result.Root, severity}, []string{c.root, c.severity})
	}
}

func TestAModuleAboveTheRootIsReached(t *testing.T) {
	top := tree(t, "prod/web/main.tf", `module "m" { source = "../../modules/m" }`, "modules/m/main.tf",
		"\n"+`resource "a" "b" {}`)
	planJSON := corpus.PlanWith(`"configuration":{"root_module":{"module_calls":{"m":{"source":"../../modules/m",`+
		`"module":{"resources":[{"address":"a.b","mode":"managed","type":"a","name":"b"}]}}}}}`,
		`{"address":"module.m.a.b","module_address":"module.m","mode":"managed","type":"a","name":"b",`+
			`"change":{"actions":["delete","create"]}}`)
	text := render(t, run(t, planJSON, Options{Dir: filepath.Join(top, "prod/web")}), Text)
	if !strings.Contains(text, "confirm replace ../../modules/m/main.tf:2\n") {
		t.Error(text)
	}
}

func TestBaseIsARootOrACheckout(t *testing.T) {
	base, at := tree(t, "prod/web/a.tf", "root", "modules/m.tf", "module"),
		location{top: "/repo", dir: "/repo/prod/web"}
	for _, given := range []string{base, filepath.Join(base, "prod/web")} {
		for name, want := range map[string]string{"prod/web/a.tf": "root", "modules/m.tf": "module"} {
			got, err := fs.ReadFile(at.base(given), name)
			must(t, err)
			same(t, name, string(got), want)
		}
	}
}

func TestBaseShowsAProviderUpgrade(t *testing.T) {
	c := corpus.Load(t, "bpg-provider-upgrade")
	for base, want := range map[string]bool{"": false, c.Dir: false, filepath.Join(c.Dir, "base"): true} {
		same(t, base, strings.Contains(render(t, run(t, string(c.JSON), Options{Dir: c.Dir, Base: base}), Text),
			" provider-upgrade"), want)
	}
}

func TestColourAddsOnlyEscapes(t *testing.T) {
	r := run(t, string(corpus.Load(t, "bpg-clone-source-replace").JSON), Options{})
	coloured, plain := report.Text(".", r.Review, report.Terminal{Colour: true}), render(t, r, Text)
	if !strings.Contains(coloured, "\x1b[1;31m1 VM will be destroyed") || strings.Contains(plain, "\x1b") {
		t.Errorf("%q\n%q", coloured, plain)
	}
	same(t, "words", regexp.MustCompile("\x1b\\[[0-9;]*m").ReplaceAllString(coloured, ""),
		strings.ReplaceAll(plain, "`", ""))
}
