package rules

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/testbed/corpus"
)

// randomChange returns a change to one VM, and what it loses in words of the
// test's own. Names, tags, disk order and the forcing value vary and are no loss.
func randomChange(rng *rand.Rand, address string, base int) (entry, lost string) {
	vmid := base + rng.IntN(2)
	disks := []string{
		fmt.Sprintf("{'interface':'scsi0','size':%d,'datastore_id':'ceph'}", 8+rng.IntN(2)),
		fmt.Sprintf("{'interface':'scsi1','size':9,'datastore_id':'store%d'}", rng.IntN(2)),
	}
	values := func(disks ...string) string {
		disks = slices.Clone(disks)
		rng.Shuffle(len(disks), func(i, j int) { disks[i], disks[j] = disks[j], disks[i] })
		return fmt.Sprintf("{'id':'%d','vm_id':%[1]d,'name':'n%d','bios':'b%d','disk':[%s]}",
			vmid, rng.Int(), rng.IntN(2), strings.Join(disks, ","))
	}
	loses := func(how string, disks ...string) string { return fmt.Sprintln(address, how, vmid, disks) }
	switch rng.IntN(6) {
	case 0:
		return remove(address, values(disks...)), loses("destroy", disks...)
	case 1:
		order, reason := []string{replace, "create,delete"}[rng.IntN(2)],
			[]string{byTaint, "'replace_paths':[['name']]"}[rng.IntN(2)]
		return change(address, order, values(disks...), values(disks...), reason), loses("replace", disks...)
	case 2:
		gone := rng.IntN(2)
		return change(address, "update", values(disks...), values(disks[1-gone])), loses("detach", disks[gone])
	case 3:
		return create(address, values(disks...)), ""
	}
	return change(address, "update", values(disks...), values(disks...)), ""
}

func TestFingerprintChangesExactlyWithTheLoss(t *testing.T) {
	const plans = 800
	rng := rand.New(rand.NewPCG(1, 2))
	byLoss, byFingerprint := map[string]string{"": ""}, map[string]string{"": ""}
	for range plans {
		a, lostA := randomChange(rng, "VE_vm.a", 100)
		b, lostB := randomChange(rng, "VE_vm.b", 200)
		resources := []string{a, b}
		if rng.IntN(2) == 0 {
			slices.Reverse(resources)
		}
		root, lost := []string{"prod", "lab"}[rng.IntN(2)], lostA+lostB
		if lost != "" {
			lost += root
		}
		fingerprint := Fingerprint(map[string][]Finding{root: check(t, expand(corpus.Plan(resources...)), Input{})})
		if earlier, seen := byLoss[lost]; seen && earlier != fingerprint {
			t.Fatalf("one loss has the fingerprints %q and %q:\n%s", earlier, fingerprint, lost)
		}
		if earlier, seen := byFingerprint[fingerprint]; seen && earlier != lost {
			t.Fatalf("%q stands for two losses:\n%s\n%s", fingerprint, earlier, lost)
		}
		byLoss[lost], byFingerprint[fingerprint] = fingerprint, lost
	}
	if len(byLoss) < plans/10 || len(byLoss) > plans*8/10 {
		t.Errorf("%d losses in %d plans: too few differ, or too few repeat", len(byLoss), plans)
	}
}

func FuzzAddress(f *testing.F) {
	f.Add(`module.a["x.]\"y"].module.b[0].t.n["k"]`, "module.*.n*")
	f.Add("t.n", "t.n")
	f.Add("aba", "ab*ba")
	f.Fuzz(func(t *testing.T, address, pattern string) {
		if bare := plan.WithoutKeys(address); strings.Contains(bare, "[") || plan.WithoutKeys(bare) != bare {
			t.Errorf("%q keeps a key: %q", address, bare)
		}
		if calls, name := splitAddress(address); name != "" && joinAddress(calls, name) != plan.WithoutKeys(address) {
			t.Errorf("%q splits into %q and %q", address, calls, name)
		}
		oracle, err := regexp.Compile(`(?s)^` + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + `$`)
		if err == nil && strings.ToValidUTF8(address, "") == address &&
			oracle.MatchString(address) != plan.Matches(pattern, address) {
			t.Errorf("matches(%q, %q) is wrong", pattern, address)
		}
	})
}

func FuzzRanges(f *testing.F) {
	for _, seed := range []string{"1200-1299, 5", "10.0.0.1-10.0.0.9", "10.0.0.1-9", "10.0.0.77/25",
		"fd00::/64", "-", ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if spans, _ := parseVMIDRanges(text); slices.ContainsFunc(spans,
			func(s vmidSpan) bool { return s.last < s.first }) {
			t.Errorf("%q gives %v", text, spans)
		}
		r, err := parseIPRange(text)
		if err == nil && (!r.has(r.first) || !r.has(r.last) || r.has(r.last.Next())) {
			t.Errorf("%q gives %v", text, r)
		}
		if prefix, err := netip.ParsePrefix(text); err == nil &&
			(!prefix.Contains(r.last) || prefix.Contains(r.last.Next())) {
			t.Errorf("%q ends at %v", text, r.last)
		}
	})
}

// BenchmarkCheck has every rule that compares resources at work: a fifth each
// of the VMs is new, updated, renamed, and replaced through its own snippet.
func BenchmarkCheck(b *testing.B) {
	for _, n := range []int{1000, 10000} {
		var resources []string
		for i := range n {
			address := fmt.Sprint("VE_vm.n[", i, "]")
			values := vm(fmt.Sprint("n", i), i+100, "'pool_id':'tf','cpu':[{'cores':2}]",
				withAddress(fmt.Sprintf("10.0.%d.%d", i/250, i%250)))
			switch i % 5 {
			case 0:
				resources = append(resources, create(address, values))
			case 1:
				resources = append(resources, edit(address, "update", values, "'cores':2", "'cores':4"))
			case 2:
				resources = append(resources, remove(fmt.Sprint("VE_vm.old", i), values), create(address, values))
			case 3:
				file := edit(fmt.Sprint("VE_file.f[", i, "]"), replace, "{'id':'local:snippets/a.yaml','n':1}", ":1",
					":2", "'replace_paths':[['n']]")
				resources = append(resources,
					strings.ReplaceAll(file+","+onSnippet(address, fmt.Sprint("n", i), i+100), "a.yaml", fmt.Sprint(i)))
			default:
				resources = append(resources, keep(address, values))
			}
		}
		p, err := plan.Read(strings.NewReader(expand(corpus.Plan(resources...))), plan.Options{})
		if err != nil {
			b.Fatal(err)
		}
		in := Input{
			Plan: p, Policy: Policy{
				Proxmox: Proxmox{VMIDRange: "100-99999", IPRanges: []string{"10.0.0.0/8"}, Pools: []string{"tf"}},
			},
		}
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				Check(in)
			}
		})
	}
}
