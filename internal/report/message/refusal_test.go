package message

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/command"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/testbed/memory"
)

var testReader = Reader{
	Revert:  func(record.Ref) *forge.Request { return nil },
	Dialect: forge.Dialect{Noun: "merge request", Sigil: "!"},
	Lookup:  func(record.Ref) *record.Request { return nil },
}

func TestMistakesNameTheirCause(t *testing.T) {
	for body, want := range map[string]string{
		"/apply --force":                    "no flag `--force`",
		"/apply --replace a.b":              "no flag `--replace`",
		"/apply --destroy":                  "no flag `--destroy`",
		"/apply --confirm":                  "needs a value",
		"/apply --confirm 7f3a91":           "not a fingerprint",
		"/plan --replace --destroy":         "needs a value",
		"/plan --destroy --replace a.b":     "cannot be used together",
		"/release web":                      "takes no argument",
		"/aply":                             "Did you mean `/apply`",
		"/planwarden frobnicate":            "no command `frobnicate`",
		"/apply --emergency":                "needs a reason",
		"/apply --emergency --no-backup":    "needs a reason",
		"/apply --no-backup=no":             "takes no value",
		"/apply --in-window --emergency no": "cannot be used together",
		"/apply --in-window=sat":            "takes no value",
		"/waive conftest":                   "needs `--reason`",
		"/waive --reason fine":              "is missing an argument",
		"/waive a b c --reason fine":        "too many arguments",
		"/import vm.a":                      "is missing an argument",
		"/forget":                           "is missing an argument",
		"/untaint vm.a vm.b":                "too many arguments",
		"/force-unlock 1 --root a --root b": "too many arguments",
	} {
		got, ok := command.Parse(body)
		if !ok ||
			!strings.Contains(testReader.refusal(*got.Mistake).Reason+testReader.refusal(*got.Mistake).Remedy, want) {
			t.Errorf("%q: got %+v, want a mistake with %q", body, got, want)
		}
	}
}

func TestLinesThatWeSuggestReadBack(t *testing.T) {
	roots := []string{"web", "zone b", "l'usine"}
	got, _ := command.Parse(applyLine(roots, "7f3a91c25be0"))
	if diff := cmp.Diff(command.Command{Name: command.Apply, Roots: roots, Confirm: "7f3a91c25be0"}, got); diff != "" {
		t.Error(diff)
	}
}

// The kinds are read from their source, so that a new one cannot be forgotten here.
func TestEveryKindOfRefusalHasWords(t *testing.T) {
	source, err := os.ReadFile("../../lifecycle/record/refusal_kind.go")
	kinds := regexp.MustCompile(`RefusalKind = "(.+?)"`).FindAllStringSubmatch(string(source), -1)
	if err != nil || len(kinds) == 0 {
		t.Fatal("no kinds were found", err)
	}
	for _, kind := range kinds {
		refusal := record.Refusal{
			Kind: record.RefusalKind(kind[1]), Obstacle: &record.Obstacle{Kind: record.UnplannedDraft},
			Hold:      &record.Hold{},
			Approvals: &record.ApprovalShortfall{}, Timing: &record.Timing{Next: &record.NextStart{}},
			Backup: &record.BackupFault{}, Names: []string{"web"},
		}
		if testReader.refusal(refusal).Reason == "" {
			t.Errorf("%s has no words", kind[1])
		}
	}
}

func TestARepositorysReadersLearnOfNoOther(t *testing.T) {
	own, other := record.Ref{Forge: "f", Repo: "infra", Number: 1}, record.Ref{Forge: "f", Repo: "payroll", Number: 2}
	_, err := record.View(t.Context(), memory.New(), func(tx *record.Tx) bool {
		reader := ReadersOf(tx, own, testReader.Dialect)
		for _, ref := range []record.Ref{own, other} {
			*tx.Request(ref) = record.Request{
				Reads: 1, Facts: forge.Request{Repo: ref.Repo, URL: "https://f/" + ref.Repo},
			}
			user := ref.Repo + "-admin"
			for _, text := range []any{
				reader.refusal(record.Refusal{
					Kind: record.RefuseHeld, Hold: &record.Hold{By: ref, Kind: record.HoldUnsaved},
				}),
				reader.refusal(record.Refusal{Kind: record.RefuseStateInUse, Other: ref, User: user}),
				reader.refusal(record.Refusal{Kind: record.RefuseRepairElsewhere, Other: ref}),
				reader.Wait(&record.Wait{Kind: record.WaitLock, Other: ref, User: user}),
				reader.LeftOut(record.LeftOutRoot{Kind: record.LeftOutHeld, By: ref}),
			} {
				if strings.Contains(fmt.Sprint(text), ref.Repo) != (ref == own) {
					t.Errorf("of %s, the readers of %s are told %q", ref.Repo, own.Repo, text)
				}
			}
		}
		return true
	})
	if err != nil {
		t.Fatal(err)
	}
}
