package record

import (
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/store"
)

var ref = Ref{Forge: "gitlab", Repo: "infra/a/prod", Number: 12}

func newStore(t *testing.T) store.Store {
	s, err := store.OpenEmbedded(filepath.Join(t.TempDir(), "store"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func update(t *testing.T, s store.Store, change func(*Tx)) {
	t.Helper()
	if _, err := Update(t.Context(), s, func(tx *Tx) error {
		change(tx)
		return nil
	}); err != nil {
		t.Error(err)
	}
}

func TestConcurrentUpdatesAllCount(t *testing.T) {
	s := newStore(t)
	var all sync.WaitGroup
	for range 20 {
		all.Go(func() { update(t, s, func(tx *Tx) { tx.Request(ref).Reads++ }) })
	}
	all.Wait()
	if reads, err := View(t.Context(), s, func(tx *Tx) int64 { return tx.Request(ref).Reads }); reads != 20 ||
		err != nil {
		t.Errorf("got %d, %v", reads, err)
	}
}

func TestOnlyChangedRecordsAreWrittenAndEachHasItsFormat(t *testing.T) {
	s := newStore(t)
	update(t, s, func(tx *Tx) {
		tx.Lock("read only")
		tx.Request(ref).Reads++
	})
	stored, err := s.List(t.Context(), "")
	if err != nil || len(stored) != 1 || !strings.HasPrefix(string(stored[0].Value), `{"format":2,`) {
		t.Errorf("got %v, %v", stored, err)
	}
}

func TestUnreadableRecordCommitsNothing(t *testing.T) {
	for value, want := range map[string]string{
		`{"format":3,"record":{"reads":"x"}}`: "upgrade planwarden",
		`{"format":1,"rec`:                    "request/gitlab:infra/a/prod:12",
	} {
		s := newStore(t)
		if err := s.Commit(t.Context(),
			store.Change{Put: map[string][]byte{"request/" + ref.Key(): []byte(value)}}); err != nil {
			t.Fatal(err)
		}
		_, err := Update(t.Context(), s, func(tx *Tx) error {
			tx.Request(ref).Reads++
			tx.Audit(Audit{Ref: ref}, time.Now())
			return nil
		})
		stored, _ := s.List(t.Context(), "")
		if err == nil || !strings.Contains(err.Error(), want) || len(stored) != 1 || string(stored[0].Value) != value {
			t.Errorf("%s: got %v and %v", value, err, stored)
		}
	}
}

func TestParseKey(t *testing.T) {
	if got, rest, err := ParseKey(ref.Key() + ":odd:root"); got != ref || rest != "odd:root" || err != nil {
		t.Errorf("got %v, %q, %v", got, rest, err)
	}
	if _, _, err := ParseKey("gitlab"); err == nil {
		t.Error("a forge's name was taken for a request")
	}
}

func TestRepositoryKeepsItsRecordsThroughARename(t *testing.T) {
	s := newStore(t)
	for _, step := range []struct {
		repo forge.Repo
		want string
	}{
		{forge.Repo{Path: "Infra/Old"}, "infra/old"},
		{forge.Repo{ID: 1, Path: "Infra/Old"}, "infra/old"},
		{forge.Repo{ID: 1, Path: "infra/new"}, "infra/old"},
		{forge.Repo{Path: "infra/new"}, "infra/old"},
		{forge.Repo{ID: 2, Path: "infra/old"}, "infra/old~2"},
	} {
		update(t, s, func(tx *Tx) {
			if got := tx.Identify("gitlab", step.repo, time.Now()); got.Repo != step.want ||
				tx.Repository(got).Path != step.repo.Path {
				t.Errorf("%+v: got %+v at %s", step.repo, got, tx.Repository(got).Path)
			}
		})
	}
}

func TestOldShowingsAreForgottenWithoutPassingForTheFirst(t *testing.T) {
	var r Request
	for range 150 {
		r.Show(Showing{Offer: Offer{Head: "head"}})
	}
	if len(r.Showings) != 100 || r.Showings[0].Offer.Head != "" {
		t.Errorf("got %d showings, the first %+v", len(r.Showings), r.Showings[0])
	}
}
