package message

import (
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
)

func TestAWriterWhomTheForgeHidesIsToldWhatToDo(t *testing.T) {
	r := testReader
	r.Dialect.HiddenWriters = "Become a member."
	approval := func(flaw record.ApprovalFlaw) Refusal {
		ignored := []record.IgnoredApproval{{User: "root", Flaw: flaw}}
		return r.tooFewApprovals(&record.ApprovalShortfall{Required: 1, Ignored: ignored})
	}
	for refusal, want := range map[Refusal]bool{
		r.commandRefusal(record.Refusal{Kind: record.RefuseNotWriter}): true,
		approval(record.ByReader):                                      true,
		approval(record.ByAuthor):                                      false,
	} {
		if strings.Contains(refusal.Remedy, r.Dialect.HiddenWriters) != want {
			t.Errorf("got %+v, want the advice: %t", refusal, want)
		}
	}
}
