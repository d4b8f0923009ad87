package overview

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/gate"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/report"
	"github.com/planwarden/planwarden/internal/report/message"
)

// RequestDetail is a merge request with its whole current review.
type RequestDetail struct {
	Request
	Facts   forge.Request
	Summary report.Summary
	// Runs has the newest first.
	Runs []Run
	// Live is true while a plan or a run is under way.
	Live bool
}

// Request returns the merge request with a key.
func (r *Reader) Request(ctx context.Context, key string) (RequestDetail, error) {
	return read(ctx, r, func(l *look) RequestDetail {
		ref := refOf(key)
		if ref.Key() != key || !l.sees(ref) || l.tx.Request(ref).Reads == 0 {
			l.fail(ErrNotFound)
			return RequestDetail{}
		}
		view := l.view(ref)
		detail := RequestDetail{Request: l.request(ref), Facts: view.Request.Facts, Summary: message.Standing(view)}
		detail.Live = view.Request.Obstacle == nil && detail.Facts.State != forge.Closed && view.Planning() || len(view.Request.Runs) > 0
		for _, one := range all[struct{}](l, record.RunPrefix+key+":") {
			if run, ok := l.run(strings.TrimPrefix(one.Key, record.RunPrefix)); ok {
				detail.Runs = append(detail.Runs, run)
			}
		}
		slices.SortFunc(detail.Runs, func(a, b Run) int { return b.Received.Compare(a.Received) })
		return detail
	})
}

func (l *look) view(ref record.Ref) message.View {
	request := l.tx.Request(ref)
	view := message.View{Request: request, Dialect: l.Dialects[ref.Forge]}
	view.Repo, _ = l.Config.Repo(ref.Forge, l.repo(ref).Path)
	view.Now, view.Collisions = l.now, message.Collisions(l.collisions(ref), view.Dialect)
	view.Freezes = l.tx.FreezesOn(ref.Forge, l.repo(ref).Path, l.now)
	if last, ok := l.run(record.RunKey(ref, request.LastRun)); ok {
		view.Last, view.LastReply = last.Run, cmp.Or(last.URL, request.Facts.URL)
	}
	for _, root := range request.Roots {
		view.Roots = append(view.Roots, l.joined(ref, root))
	}
	return view
}

// joined is gate.Join, but names no holder that the viewer may not read.
func (l *look) joined(ref record.Ref, root *record.Root) gate.Root {
	joined := gate.Join(l.tx, ref, root)
	if holder := joined.Holder; holder != nil && !l.sees(holder.Ref) {
		joined.Holder = &record.Holder{Name: elsewhere, Unknown: holder.Unknown}
	}
	return joined
}

// collisions lists the VMIDs and addresses that other open requests claim too. It names only those that the viewer may read.
func (l *look) collisions(ref record.Ref) (found []message.Collision) {
	for _, name := range l.tx.Claimed(ref) {
		claimants := l.tx.Claimants(name)
		for _, rival := range claimants {
			i := slices.IndexFunc(claimants, func(own record.Claimant) bool { return own.Ref == ref && rival.Meets(own.Claim) })
			if i < 0 || rival.Ref == ref || !l.stands(rival.Ref) {
				continue
			}
			collision := message.Collision{Claim: claimants[i].Claim}
			if l.sees(rival.Ref) {
				collision.Rival, collision.Guest = &l.tx.Request(rival.Ref).Facts, rival.Label
			}
			found = append(found, collision)
		}
	}
	return found
}

// stands reports whether a request can still be applied.
func (l *look) stands(ref record.Ref) bool {
	request := l.tx.Request(ref)
	_, served := l.Config.Repo(ref.Forge, request.Facts.Repo)
	return served && request.Facts.State == forge.Open && request.Missing.IsZero()
}
