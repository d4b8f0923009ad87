package report

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/planwarden/planwarden/internal/testbed/corpus"
	"github.com/planwarden/planwarden/rules"
)

// randomRoot has lone changes and alike ones. Each object's name holds its root's and its number.
func randomRoot(t *testing.T, r *rand.Rand, path string) (root Root, lost []string) {
	var resources []string
	for i := range r.IntN(60) {
		name := fmt.Sprintf("%sn%03d", path, i)
		actions := []string{"update", "update", "create", "delete", "delete,create", "create,delete",
			"vaporize"}[r.IntN(7)]
		side := func(note string) string {
			return fmt.Sprintf(`{"name":%q,"vm_id":%d,"description":%q,"disk":[{"interface":"scsi0","size":%d}]}`,
				name, 100+i, note, 8+8*(i%2))
		}
		change := `"before":` + side("旧") + `,"after":` +
			side(strings.Repeat("説明", []int{1, 1 + r.IntN(80)}[r.IntN(2)]))
		resources = append(resources,
			corpus.Resource([]string{"a.", "proxmox_virtual_environment_vm."}[r.IntN(2)]+name, actions, change))
		if actions != "update" && actions != "create" {
			lost = append(lost, name)
		}
	}
	state := []RootState{Planned, Planned, Stale, Applying, Applied, ApplyFailed}[r.IntN(6)]
	return Root{Path: path, State: state, Review: reviewOf(t, corpus.Plan(resources...), rules.Input{})}, lost
}

var admissions = regexp.MustCompile(`Not shown: (\d+) of \d+ losses|\((\d+) destructive\)`)

// Every loss is named or counted, and none goes unnamed while a harmless change is still shown.
func TestShrinkingDropsNoLossInSilence(t *testing.T) {
	shrunk := 0
	for seed := range uint64(24) {
		r := rand.New(rand.NewPCG(seed, 2))
		var s Summary
		var lost []string
		for i := range 1 + r.IntN(4) {
			root, names := randomRoot(t, r, fmt.Sprint("r", i))
			s.Roots, lost = append(s.Roots, root), append(lost, names...)
		}
		for _, limit := range []int{65536, 4000 + r.IntN(30000), 1500 + r.IntN(2500), 900 + r.IntN(600)} {
			text := Comment(s, limit)
			if len(text) > limit || !utf8.ValidString(text) || strings.Count(text, "```")%2 != 0 {
				t.Fatalf("seed %d, limit %d: %d bytes, or a broken comment", seed, limit, len(text))
			}
			unnamed, admitted := 0, 0
			for _, name := range lost {
				if !strings.Contains(text, name) {
					unnamed++
				}
			}
			for _, m := range admissions.FindAllStringSubmatch(text, -1) {
				n, _ := strconv.Atoi(m[1] + m[2])
				admitted += n
			}
			if unnamed > admitted || unnamed > 0 && (limit == 65536 || strings.Contains(text, "<details>")) {
				t.Fatalf("seed %d, limit %d: %d losses are unnamed, and %d counted:\n%s",
					seed, limit, unnamed, admitted, text)
			}
			shrunk += min(1, unnamed)
		}
	}
	if shrunk < 10 {
		t.Errorf("only %d comments were too small for their losses", shrunk)
	}
}
