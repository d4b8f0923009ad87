package plan

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func TestTheFastScanAgreesWithThePlainOne(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{
		"{", "[", "[[[[", "}", "]", `"`, `"key":`, `"a [b} c"`, `\`, `\"`, " ", "\n\t ", "12,", "é", ";=",
		"abcdefghijkl",
	}
	for range 5000 {
		text := strings.Repeat("{", 1+random.IntN(maxDepth))
		for range random.IntN(80) {
			text += pieces[random.IntN(len(pieces))]
		}
		var plain, fast objects
		want, got := make([]byte, len(text)), make([]byte, len(text))
		wantUsed, wantCopied := plain.scan([]byte(text), want)
		used, copied := fast.scanFast([]byte(text), got)
		// The fast scan measures a string only to the nearest word.
		if plain.inString && (fast.run > plain.run || fast.run < plain.run-wordBytes) {
			t.Fatalf("%q ends in a string of %d bytes, not %d", text, plain.run, fast.run)
		}
		fast.run = plain.run
		if fast != plain || used != wantUsed || string(got[:copied]) != string(want[:wantCopied]) {
			t.Fatalf("%q gives %q and %+v, want %q and %+v", text, got[:copied], fast, want[:wantCopied], plain)
		}
	}
}
