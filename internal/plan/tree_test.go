package plan

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/planwarden/planwarden/internal/testbed/corpus"
)

// Stored approvals and confirmations hold these sums, so no change to the decoder may alter them.
func TestDigestAndStakeNeverChange(t *testing.T) {
	p := read(t, `{"format_version":"1.2","resource_changes":[{"address":"a.b","mode":"managed","change":{
	"actions":["delete","create"],"importing":{"identity":{"z":1,"a":[]}},
	"before":{"n":[1.50,1e400,-0,12345678901234567890123],"s":"<é&\u2028\ud800\/>","b":{},"a":null},
	"after":{"n":[{"k":1,"k":2}],"s":""},"after_unknown":{"id":true,"n":[{}],"s":false}}}],
	"output_changes":{"o":{"actions":["update"],"before":{"b":1,"a":2},"after_sensitive":{"x":[false]}}},
	"action_invocations":[{"address":"action.a.b","config_values":{"y":{},"x":1.0}}]}`, Options{})
	same(t, "digest", p.Digest(), "28eeeeec438a76995a92659b4db10b8982406bb6b9a364b5bcd18e184a775b06")
	same(t, "stake", p.Resources[0].Stake(), "e041952899b69231")
}

// sameAsEncodingJSON decodes texts with one decoder, so that each can reuse parts of those before it.
// It compares only when all are decoded and shared, to find a tree that a later one has changed.
func sameAsEncodingJSON(t *testing.T, texts ...string) {
	t.Helper()
	s := newStream(strings.NewReader(strings.Join(texts, "\n")))
	trees := make([]any, len(texts))
	for i := range texts {
		if err := s.decodeOnce(&trees[i]); err != nil {
			t.Fatal(err)
		}
		trees[i], _ = share(trees[max(0, i-1)], trees[i])
	}
	var previous []byte
	for i, text := range texts {
		var value any
		d := json.NewDecoder(strings.NewReader(text))
		d.UseNumber()
		if err := d.Decode(&value); err != nil {
			t.Fatal(err)
		}
		want, _ := json.Marshal(value) // decoded JSON always encodes
		got, err := json.Marshal(trees[i])
		if err != nil || !bytes.Equal(got, want) {
			t.Fatalf("got %.200s, %v; want %.200s", got, err, want)
		}
		if i > 0 && equalTrees(trees[i-1], trees[i]) != bytes.Equal(previous, want) {
			t.Fatalf("equalTrees is wrong about %.200s and %.200s", previous, want)
		}
		previous = want
	}
}

func FuzzTrees(f *testing.F) {
	f.Add(`{"a":1,"b":"x","c":[1]}`, `{"a":10,"b":"x\"","c":[1,2]}`)
	f.Add(`{"a":1,"b":2,"c":3}`, `{"a":1e5,"b":2.0,"c":-3}`)
	f.Add(`{"a":1,"m":2,"z":3}`, `{"a":1,"n":2,"z":3}`)
	f.Add(`{"a":{"a":{"a":true}}}`, `{"a":{"a":{"a":false}},"ab":null}`)
	f.Add(`{"b":1,"a":2,"b":3,"\u0061":4}`, `{ "a" : 4 ,`+"\r\n\t"+`"b" : 3 }`)
	f.Add(`{"a":null}`, `{}`)
	f.Add(`[[],{},"]\\",",\ud800😀",{"":""}]`, `-0`)
	f.Fuzz(func(t *testing.T, a, b string) {
		const shallow = 5000
		if json.Valid([]byte(a)) && json.Valid([]byte(b)) && utf8.ValidString(a+b) && len(a+b) < shallow {
			sameAsEncodingJSON(t, a, b, a, a, b)
		}
	})
}

func TestTreesLargerThanTheCaches(t *testing.T) {
	var members []string
	for i := range 2 * maxCached {
		members = append(members, fmt.Sprintf(`"k%d":{"v":%d}`, i, i))
	}
	wide := "{" + strings.Join(members, ",") + "}"
	long := `{"a":[` + strings.Repeat("1,", longList) + `"],",[2,3],{"b":[4,5]}],"z":[6,7]}`
	sameAsEncodingJSON(t, wide, long, wide, strings.Replace(long, "7", "8", 1))
	same(t, "elements", elementsLeft([]byte(`"],\"",[2,3],{"b":[4,5]}],6,7]`)), 3)
}

func TestResourcesThatShareValuesKeepTheirOwnMarks(t *testing.T) {
	const values = `"before":{"a":["old"]},"after":{"a":["new"]},`
	const marks = `{"a":[true]}`
	p := read(t, corpus.Plan(
		corpus.Resource("a.unknown", "update", values+`"after_unknown":`+marks),
		corpus.Resource("a.secret", "update", values+`"after_sensitive":`+marks),
		corpus.Resource("a.plain", "update", values+`"after_sensitive":`+marks+`,"after_sensitive":null`),
	), Options{})
	for i, want := range [][2]bool{{true, false}, {false, true}, {false, false}} {
		element := p.Resources[i].After.Get("a").Index(0)
		same(t, p.Resources[i].Address, [2]bool{element.Unknown(), element.Sensitive()}, want)
	}
}
