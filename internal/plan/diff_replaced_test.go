package plan

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/plan/redact"
	"github.com/planwarden/planwarden/internal/testbed/corpus"
)

func TestWhatASecretReplacesIsHidden(t *testing.T) {
	long := strings.Repeat("x", 100)
	for name, c := range map[string]struct {
		before, after any
		// want is the old value or the removed lines, with * for the mask.
		want string
	}{
		"a value":             {"OLD", "NEWKEY", `*`},
		"an empty value":      {"", "NEWKEY", `""`},
		"a part":              {"join OLD-a b/c now", "join NEWKEY now", `"join * now"`},
		"the same secret":     {"a NEWKEY b", "x y NEWKEY z", `"a * b"`},
		"a host as well":      {"join web1 key=OLD,port=1", "join web2 key=NEWKEY,port=2", `"join web1 key=*,port=1"`},
		"one of two":          {"NEWKEY OLD", "NEWKEY OTHERKEY", `"* *"`},
		"an added secret":     {"join web1", "join web1 NEWKEY", `"join web1"`},
		"a line":              {"a\njoin OLD\n", "a\njoin NEWKEY\n", "-join *"},
		"a line's host":       {"a\njoin web1 NEWKEY\n", "a\njoin web2 NEWKEY\n", "-join web1 *"},
		"neighbours":          {"set h a\njoin OLD\nbye\n", "set h b\nx\ny\njoin NEWKEY\n", "-set h a|-join *|-bye"},
		"an added line":       {"set h a\n", "set h b\nset k NEWKEY\n", "-set h a"},
		"a moved line":        {"join OLD\na\nb\nbye\nc\n", "a\nb\nc\njoin NEWKEY\n", "-join *|-bye"},
		"a file":              {"a\nOLD 1\nOLD 2\nz\n", "a\nfirst half\nsecond half\nz\n", "-*|-*"},
		"a file after a word": {"put OLD\nOLD 2\nz\n", "put first half\nsecond half\nz\n", "-put *|-*"},
		"JSON":                {`{"h":"a","k":"OLD"}`, `{"h":"b","k":"NEWKEY"}`, `!h: "a" → "b"|!k: * → *`},
		"a list":              {[]string{"a", "OLD"}, []string{"b", "NEWKEY"}, `["a", *]`},
		"a set":               {[]string{"OLD", "b"}, []string{"b", "NEWKEY"}, `["*]`},
		"a long set":          {[]string{"OLD", long}, []string{long, "NEWKEY"}, `-*`},
		"very many lines": {
			strings.Repeat("join OLD\n", 600), strings.Repeat("join NEWKEY\n", 600), strings.Repeat("|-*", 600)[1:],
		},
	} {
		before, _ := json.Marshal(c.before)
		after, _ := json.Marshal(c.after)
		change := corpus.Resource("a.b", "update", `"before":{"t":`+string(before)+`},"after":{"t":`+string(after)+`}`)
		o := Options{Secrets: []string{"NEWKEY", "OTHERKEY", "first half\nsecond half"}}
		a := read(t, corpus.Plan(change), o).Changes[0].Diff[0]
		var old []string
		for _, line := range a.Lines {
			if line[0] == '-' || line[0] == '!' {
				old = append(old, line)
			}
		}
		same(t, name, strings.ReplaceAll(a.Before+strings.Join(old, "|"), redact.Mask, "*"), c.want)
	}
}
