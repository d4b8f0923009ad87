package overview

import (
	"context"
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/lifecycle/view"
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
	return read(ctx, r, func(l *lookup) RequestDetail {
		ref := refOf(key)
		if ref.Key() != key || !l.canRead(ref) || l.tx.Request(ref).Reads == 0 {
			l.fail(ErrNotFound)
			return RequestDetail{}
		}
		standing := l.standing(ref)
		request := standing.Request
		detail := RequestDetail{Request: l.request(ref), Facts: request.Facts, Summary: standing.Summary()}
		detail.Live = request.Obstacle == nil && !request.Closed() && standing.Planning() || len(request.Runs) > 0
		for _, one := range all[struct{}](l, record.RunPrefix+key+":") {
			if run, ok := l.run(strings.TrimPrefix(one.Key, record.RunPrefix)); ok {
				detail.Runs = append(detail.Runs, run)
			}
		}
		slices.SortFunc(detail.Runs, func(a, b Run) int { return b.Received.Compare(a.Received) })
		return detail
	})
}

// standing returns the view that the merge request's summary comment is made from, worded for this viewer.
func (l *lookup) standing(ref record.Ref) message.Summarizer {
	return message.NewSummarizer(l.tx, view.Read(l.tx, ref, l.Config, l.now), l.reader(ref), l.Config)
}
