package review

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"net/url"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/report"
	"github.com/planwarden/planwarden/internal/testbed/corpus"
	"github.com/planwarden/planwarden/rules"
)

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// randomSecret begins and ends with letters that no escaping changes, so that
// even a secret that was quoted or cut short is seen.
func randomSecret(r *rand.Rand) (secret string, ends []string) {
	ends = []string{fmt.Sprintf("Zq%06x", r.IntN(1<<24)), fmt.Sprintf("Xj%06x", r.IntN(1<<24))}
	middle := ""
	for range r.IntN(4) {
		middle += pick(r, `"`, `\`, "'", " ", "é", "<&>", "`", "$", "%",
			": ", "\n", "|", "😀", strings.Repeat("long", 100))
	}
	return ends[0] + middle + ends[1], ends
}

// declare returns the top members and the resources of a plan that say that a value is sensitive.
func declare(r *rand.Rand, secret string) (members string, resources []string) {
	q, noConfig := corpus.Quote(secret), `"configuration":{"root_module":{}}`
	switch r.IntN(6) {
	case 0:
		return `"variables":{"v":{"value":{"a":[` + q +
			`]}}},"configuration":{"root_module":{"variables":{"v":{"sensitive":true}}}}`, nil
	case 1:
		return `"output_changes":{"o":{"actions":["create"],"after":` + q + `,"after_sensitive":true}}`, nil
	case 2:
		return `"prior_state":{"values":{"root_module":{"resources":[{"values":{"d":` + q +
			`},"sensitive_values":{"d":true}}]}}}`, nil
	case 3:
		return noConfig, []string{corpus.Resource("s.s", "no-op",
			`"before":{"l":[{"x":1},{"x":`+q+`}]},"before_sensitive":{"l":[{},{"x":true}]}`)}
	case 4:
		return noConfig, []string{corpus.Resource("s.s", "update",
			`"before":{"m":{}},"after":{"m":{"k":`+q+`}},"after_sensitive":{"m":true}`)}
	}
	return noConfig, []string{corpus.Resource("s.s", "create", `"after":{"admin_password":`+q+`}`)}
}

// copied returns a JSON value that holds text, unmarked, as configurations pass values on.
func copied(r *rand.Rand, text string) string {
	q := corpus.Quote
	return pick(r, q(text), q("before "+text+" after"), "["+q(text)+"]", "{"+q(text)+":1}", `[{"x":`+q(text)+"}]",
		q("one\n"+text+"\nthree\n"), q("#cloud-config\nruncmd:\n  - echo "+text+"\n"), q(`{"k":{"l":`+q(text)+`}}`),
		q("{"+q(text)+":1}"),
		q("a: 1\nb: "+q(text)+"\n"), q("https://x/?q="+url.QueryEscape(text)),
		q(base64.StdEncoding.EncodeToString([]byte(text))))
}

func TestNoSensitiveValueReachesAnyOutput(t *testing.T) {
	const public = "public"
	dir, shown := tree(t, ".git", ""), 0
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 1))
		secret, ends := randomSecret(r)
		members, resources := declare(r, secret)
		for i := range 1 + r.IntN(4) {
			attribute, form := pick(r, "description", "name", "id", "user_data", "tags", "node_name", "pool_id"),
				r.Uint64()
			texts := pick(r, [2]string{secret, public}, [2]string{public, secret},
				[2]string{secret + " 1", secret + " 2"})
			side := func(text string) string {
				return fmt.Sprintf(`{%q:%s,"disk":[{"interface":"scsi0","size":8,"datastore_id":%s}]}`,
					attribute, copied(rand.New(rand.NewPCG(form, 0)), text), corpus.Quote(text))
			}
			resource := corpus.Resource(fmt.Sprintf("%s.r%d",
				pick(r, "a", "proxmox_virtual_environment_vm", "proxmox_vm_qemu"), i),
				pick(r, "create", "update", "delete", "delete,create"),
				fmt.Sprintf(`"before":%s,"after":%s,"replace_paths":[[%q]],"importing":{"id":%s}`,
					side(texts[0]), side(texts[1]), attribute, corpus.Quote(texts[0])))
			if resources = append(resources, resource); i == 0 {
				members += `,"resource_drift":[` + resource + "]"
			}
		}
		result := run(t, corpus.PlanWith(members, resources...), Options{Dir: dir})
		text := report.Comment(report.Summary{
			Roots: []report.Root{{State: report.Planned, Review: &result.Review, Previous: &rules.Review{}}},
		}, 1500)
		for _, format := range allFormats {
			text += render(t, result, format)
		}
		for _, trace := range append(ends, base64.StdEncoding.EncodeToString([]byte(secret))[:10]) {
			if strings.Contains(text, trace) {
				t.Fatalf("seed %d: %q shows as %s in:\n%s", seed, secret, trace, text)
			}
		}
		shown += min(1, strings.Count(text, public))
	}
	if shown < 150 {
		t.Errorf("only %d reviews show the value that is no secret", shown)
	}
}
