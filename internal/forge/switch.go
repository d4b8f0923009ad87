package forge

import (
	"context"
	"net/http"
	"sync/atomic"
	"time"
)

// Switch is a Forge that passes each call to the adapter that was set last. It lets work in progress continue with a
// new token after the old token is revoked.
type Switch struct{ current atomic.Pointer[Forge] }

var _ Forge = (*Switch)(nil)

// NewSwitch returns a Switch that is set to an adapter.
func NewSwitch(adapter Forge) *Switch {
	s := &Switch{}
	s.Set(adapter)
	return s
}

// Set replaces the adapter with another one for the same site.
func (s *Switch) Set(adapter Forge) { s.current.Store(&adapter) }

func (s *Switch) adapter() Forge { return *s.current.Load() }

// Dialect implements Forge.
func (s *Switch) Dialect() Dialect {
	return s.adapter().Dialect()
}

// PollPause implements Forge.
func (s *Switch) PollPause(repo string) time.Duration {
	return s.adapter().PollPause(repo)
}

// Remote implements Forge.
func (s *Switch) Remote(ctx context.Context, repo string, number int64) (Remote, error) {
	return s.adapter().Remote(ctx, repo, number)
}

// Self implements Forge.
func (s *Switch) Self(ctx context.Context) (User, error) {
	return s.adapter().Self(ctx)
}

// Repos implements Forge.
func (s *Switch) Repos(ctx context.Context) ([]Repo, error) {
	return s.adapter().Repos(ctx)
}

// RepoByID implements Forge.
func (s *Switch) RepoByID(ctx context.Context, id int64) (Repo, error) {
	return s.adapter().RepoByID(ctx, id)
}

// DefaultBranch implements Forge.
func (s *Switch) DefaultBranch(ctx context.Context, repo string) (string, error) {
	return s.adapter().DefaultBranch(ctx, repo)
}

// Tip implements Forge.
func (s *Switch) Tip(ctx context.Context, repo, branch string) (string, error) {
	return s.adapter().Tip(ctx, repo, branch)
}

// Recent implements Forge.
func (s *Switch) Recent(ctx context.Context, repo string, since time.Time) ([]Request, error) {
	return s.adapter().Recent(ctx, repo, since)
}

// OpenRequests implements Forge.
func (s *Switch) OpenRequests(ctx context.Context, repo string) ([]Request, error) {
	return s.adapter().OpenRequests(ctx, repo)
}

// Request implements Forge.
func (s *Switch) Request(ctx context.Context, repo string, number int64) (Request, error) {
	return s.adapter().Request(ctx, repo, number)
}

// Comments implements Forge.
func (s *Switch) Comments(ctx context.Context, request Request) ([]Comment, error) {
	return s.adapter().Comments(ctx, request)
}

// CommentsSince implements Forge.
func (s *Switch) CommentsSince(ctx context.Context, request Request, since time.Time) ([]Comment, error) {
	return s.adapter().CommentsSince(ctx, request, since)
}

// CanWrite implements Forge.
func (s *Switch) CanWrite(ctx context.Context, repo string, user User) (bool, error) {
	return s.adapter().CanWrite(ctx, repo, user)
}

// Approvals implements Forge.
func (s *Switch) Approvals(ctx context.Context, request Request) ([]Approval, error) {
	return s.adapter().Approvals(ctx, request)
}

// Objectors implements Forge.
func (s *Switch) Objectors(ctx context.Context, request Request) ([]User, error) {
	return s.adapter().Objectors(ctx, request)
}

// InGroup implements Forge.
func (s *Switch) InGroup(ctx context.Context, group string, user User) (bool, error) {
	return s.adapter().InGroup(ctx, group, user)
}

// Pusher implements Forge.
func (s *Switch) Pusher(ctx context.Context, request Request) (User, error) {
	return s.adapter().Pusher(ctx, request)
}

// Mergeability implements Forge.
func (s *Switch) Mergeability(ctx context.Context, request Request, ignore []string) (Mergeability, error) {
	return s.adapter().Mergeability(ctx, request, ignore)
}

// FindIssue implements Forge.
func (s *Switch) FindIssue(ctx context.Context, repo, marker string) (Issue, error) {
	return s.adapter().FindIssue(ctx, repo, marker)
}

// Issue implements Forge.
func (s *Switch) Issue(ctx context.Context, repo string, number int64) (Issue, error) {
	return s.adapter().Issue(ctx, repo, number)
}

// IssueComments implements Forge.
func (s *Switch) IssueComments(ctx context.Context, repo string, number int64) ([]Comment, error) {
	return s.adapter().IssueComments(ctx, repo, number)
}

// CreateComment implements Forge.
func (s *Switch) CreateComment(ctx context.Context, request Request, body string) (Comment, error) {
	return s.adapter().CreateComment(ctx, request, body)
}

// EditComment implements Forge.
func (s *Switch) EditComment(ctx context.Context, request Request, id int64, body string) (Comment, error) {
	return s.adapter().EditComment(ctx, request, id, body)
}

// React implements Forge.
func (s *Switch) React(ctx context.Context, request Request, commentID int64) error {
	return s.adapter().React(ctx, request, commentID)
}

// SetStatus implements Forge.
func (s *Switch) SetStatus(ctx context.Context, request Request, status Status) (pipeline int64, err error) {
	return s.adapter().SetStatus(ctx, request, status)
}

// CreateIssue implements Forge.
func (s *Switch) CreateIssue(ctx context.Context, repo, title, body string) (Issue, error) {
	return s.adapter().CreateIssue(ctx, repo, title, body)
}

// EditIssue implements Forge.
func (s *Switch) EditIssue(ctx context.Context, repo string, number int64, edit IssueEdit) (Issue, error) {
	return s.adapter().EditIssue(ctx, repo, number, edit)
}

// CommentIssue implements Forge.
func (s *Switch) CommentIssue(ctx context.Context, repo string, number int64, body string) (Comment, error) {
	return s.adapter().CommentIssue(ctx, repo, number, body)
}

// CreateRequest implements Forge.
func (s *Switch) CreateRequest(ctx context.Context, repo string, proposal Proposal) (Request, error) {
	return s.adapter().CreateRequest(ctx, repo, proposal)
}

// SetLabel implements Forge.
func (s *Switch) SetLabel(ctx context.Context, request Request, name string, on bool) error {
	return s.adapter().SetLabel(ctx, request, name, on)
}

// Merge implements Forge.
func (s *Switch) Merge(ctx context.Context, request Request) error {
	return s.adapter().Merge(ctx, request)
}

// LineThreads implements Forge.
func (s *Switch) LineThreads(ctx context.Context, request Request) ([]LineThread, error) {
	return s.adapter().LineThreads(ctx, request)
}

// CreateLineComment implements Forge.
func (s *Switch) CreateLineComment(ctx context.Context, request Request, comment LineComment) error {
	return s.adapter().CreateLineComment(ctx, request, comment)
}

// EditLineComment implements Forge.
func (s *Switch) EditLineComment(ctx context.Context, request Request, thread LineThread, body string) error {
	return s.adapter().EditLineComment(ctx, request, thread, body)
}

// DeleteLineThread implements Forge.
func (s *Switch) DeleteLineThread(ctx context.Context, request Request, thread LineThread) error {
	return s.adapter().DeleteLineThread(ctx, request, thread)
}

// ReleaseLineThread implements Forge.
func (s *Switch) ReleaseLineThread(ctx context.Context, request Request, thread LineThread) error {
	return s.adapter().ReleaseLineThread(ctx, request, thread)
}

// Access implements Forge.
func (s *Switch) Access(ctx context.Context, repo string) (Access, error) {
	return s.adapter().Access(ctx, repo)
}

// MergeGate implements Forge.
func (s *Switch) MergeGate(ctx context.Context, repo string) (MergeGate, error) {
	return s.adapter().MergeGate(ctx, repo)
}

// TokenExpiry implements Forge.
func (s *Switch) TokenExpiry(ctx context.Context) (time.Time, error) {
	return s.adapter().TokenExpiry(ctx)
}

// Webhooks implements Forge.
func (s *Switch) Webhooks(ctx context.Context, repo string) ([]Webhook, error) {
	return s.adapter().Webhooks(ctx, repo)
}

// PutWebhook implements Forge.
func (s *Switch) PutWebhook(ctx context.Context, repo string, id int64, url, secret string) error {
	return s.adapter().PutWebhook(ctx, repo, id, url, secret)
}

// Receive implements Forge.
func (s *Switch) Receive(header http.Header, body []byte) (Hint, error) {
	return s.adapter().Receive(header, body)
}
