package missing

import (
	"slices"
	"testing"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/testbed/memory"
)

func TestAnotherRepositorysArchiveIsNeededButMasked(t *testing.T) {
	s := lifecycle.Offline(memory.New(), &config.Server{}, time.Now)
	err := s.Update(t.Context(), func(tx *record.Tx) error {
		for repo, archive := range map[string]string{
			"a": "pbs:backup/vm/101/2026-03-01T10:00:01Z",
			"b": "pbs:backup/vm/102/2026-03-01T10:00:02Z",
			"c": "nfs:backup/vzdump-qemu-103-2026_03_01-10_00_03.vma.zst",
			"d": "",
		} {
			ref := record.Ref{Forge: "f", Repo: repo, Number: 1}
			tx.Lock(record.RootLock(ref, "web")).Missing = []record.Missing{{Ref: ref, Archive: archive}}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	got, err := NeededArchives(t.Context(), s, func(_ *record.Tx, ref record.Ref) bool { return ref.Repo == "a" })
	want := []string{
		"pbs:backup/vm/101/2026-03-01T10:00:01Z",
		"(sensitive)2026-03-01T10:00:02(sensitive)",
		"(sensitive)2026_03_01-10_00_03(sensitive)",
	}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
}
