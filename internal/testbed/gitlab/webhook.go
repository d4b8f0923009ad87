package gitlab

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/planwarden/planwarden/internal/testbed/fakeforge"
)

// Sign sends the secret token as it is, and signs by the Standard Webhooks scheme.
func (*project) Sign(header http.Header, hook *fakeforge.Hook, body []byte) {
	if hook.Secret != "" {
		header.Set("X-Gitlab-Token", hook.Secret)
	}
	if key, ok := signingKey(hook.SigningToken); ok {
		id, now := header.Get("Idempotency-Key"), fmt.Sprint(time.Now().Unix())
		mac := hmac.New(sha256.New, key)
		mac.Write(append([]byte(id+"."+now+"."), body...))
		header.Set("Webhook-Id", id)
		header.Set("Webhook-Timestamp", now)
		header.Set("Webhook-Signature", "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)))
	}
}

func signingKey(token string) ([]byte, bool) {
	encoded, ok := strings.CutPrefix(token, "whsec_")
	key, err := base64.StdEncoding.DecodeString(encoded)
	return key, ok && err == nil && len(key) == sha256.Size
}

// subscriptions names the setting that switches each kind of delivery on.
var subscriptions = map[string]string{
	"Push Hook": "push_events", "Merge Request Hook": "merge_requests_events", "Note Hook": "note_events",
	"Pipeline Hook": "pipeline_events",
}

// pipelineHook names a request only for a merge request pipeline.
func (p *project) pipelineHook(l *pipeline) *fakeforge.Delivery {
	attributes := object{"id": l.id, "sha": l.sha, "ref": l.ref, "tag": false, "source": l.source, "status": l.state()}
	body := object{"object_kind": "pipeline", "object_attributes": attributes, "merge_request": nil}
	if l.request != nil {
		attributes["ref"], body["merge_request"] = l.request.Source, object{"id": l.request.ID, "iid": l.request.Number}
	}
	return p.hook("Pipeline Hook", body)
}

// Announce writes the event's system note, and returns its hook.
func (p *project) Announce(e fakeforge.Event) *fakeforge.Delivery {
	switch e.Kind {
	case fakeforge.Pushed:
		p.pushes = append(p.pushes, e)
		return p.pushHook(e)
	case fakeforge.Commented:
		return p.noteHook(e, "create")
	case fakeforge.CommentEdited:
		return p.noteHook(e, "update")
	case fakeforge.CommentDeleted:
		return nil
	default:
		action, note := describe(e)
		if e.Kind == fakeforge.Approved && p.lateNotes != nil {
			p.lateNotes = append(p.lateNotes, e)
		} else if note != "" {
			p.AddSystemNote(e.Actor, e.Request, note)
		}
		return p.requestHook(e, action)
	}
}

// describe returns the hook's action and the system note, if any, for a change to a request.
func describe(e fakeforge.Event) (action, note string) {
	switch e.Kind {
	case fakeforge.HeadMoved:
		return "update", fmt.Sprintf("added 1 commit\n\n<ul><li>%.8s</li></ul>", e.After)
	case fakeforge.DraftToggled:
		if e.Request.Draft {
			return "update", "marked this merge request as **draft**"
		}
		return "update", "marked this merge request as **ready**"
	case fakeforge.Retargeted:
		return "update", fmt.Sprintf("changed target branch from `%s` to `%s`", e.Before, e.Request.Target)
	case fakeforge.Labelled:
		return "update", ""
	case fakeforge.Approved:
		return "approved", "approved this merge request"
	case fakeforge.Unapproved:
		return "unapproved", "unapproved this merge request"
	case fakeforge.Ended:
		if e.Request.State == fakeforge.Merged {
			return "merge", "mentioned in commit " + e.Request.MergeCommit
		}
		return "close", ""
	case fakeforge.Reopened:
		return "reopen", ""
	default:
		return "open", ""
	}
}

func (p *project) hook(event string, body object) *fakeforge.Delivery {
	body["project"] = p.hookProject(p.ID, p.namespace())
	body["repository"] = object{"name": p.Name(), "homepage": p.URL(), "url": p.URL() + ".git"}
	header := http.Header{}
	header.Set("User-Agent", "GitLab/18.4.0")
	header.Set("X-Gitlab-Event", event)
	header.Set("X-Gitlab-Instance", p.Server.URL())
	for _, name := range []string{"Idempotency-Key", "X-Gitlab-Event-UUID", "X-Gitlab-Webhook-UUID"} {
		header.Set(name, fakeforge.UUID())
	}
	return &fakeforge.Delivery{Event: subscriptions[event], Header: header, Body: body}
}

func (p *project) pushHook(e fakeforge.Event) *fakeforge.Delivery {
	commits := []object{}
	if e.After != "" {
		commits = append(commits, p.hookCommit(e.After))
	}
	return p.hook("Push Hook", object{
		"object_kind": "push", "event_name": "push", "project_id": p.ID, "ref": "refs/heads/" + e.Branch,
		"before": cmp.Or(e.Before, fakeforge.NoCommit), "after": cmp.Or(e.After, fakeforge.NoCommit),
		"checkout_sha": fakeforge.OrNull(e.After), "commits": commits, "total_commits_count": len(commits),
		"user_id": e.Actor.ID, "user_name": e.Actor.Login, "user_username": e.Actor.Login,
	})
}

func (p *project) requestHook(e fakeforge.Event, action string) *fakeforge.Delivery {
	attributes, changes := p.hookRequest(e.Request), object{}
	attributes["action"] = action
	if e.Kind == fakeforge.HeadMoved {
		attributes["oldrev"] = e.Before
	}
	if e.Kind == fakeforge.DraftToggled {
		changes["draft"] = object{"previous": !e.Request.Draft, "current": e.Request.Draft}
	}
	return p.hook("Merge Request Hook", object{
		"object_kind": "merge_request", "event_type": "merge_request", "user": hookUser(e.Actor),
		"object_attributes": attributes, "changes": changes, "labels": []object{},
	})
}

// noteHook always names the note's author as the user, even if someone else edited the note.
func (p *project) noteHook(e fakeforge.Event, action string) *fakeforge.Delivery {
	note := e.Comment
	return p.hook("Note Hook", object{
		"object_kind": "note", "event_type": "note", "user": hookUser(note.Author), "project_id": p.ID,
		"merge_request": p.hookRequest(e.Request),
		"object_attributes": object{
			"id": note.ID, "action": action, "note": note.Body, "author_id": note.Author.ID, "project_id": p.ID,
			"noteable_type": "MergeRequest", "noteable_id": e.Request.ID, //nolint:misspell // GitLab's spelling.
			"system": false, "created_at": hookTime(note.Created), "updated_at": hookTime(note.Updated),
			"url": fmt.Sprint(p.requestURL(e.Request.Number), "#note_", note.ID),
		},
	})
}

func hookTime(at time.Time) string { return at.Format("2006-01-02 15:04:05 UTC") }

func hookUser(user *fakeforge.User) object {
	return object{"id": user.ID, "name": user.Login, "username": user.Login, "email": "[REDACTED]"}
}

func (p *project) hookCommit(sha string) object {
	return object{"id": sha, "url": p.URL() + "/-/commit/" + sha}
}

func (p *project) hookProject(id int64, namespace string) object {
	path := namespace + "/" + p.Name()
	return object{
		"id": id, "name": p.Name(), "namespace": namespace, "path_with_namespace": path,
		"default_branch": fakeforge.MainBranch, "web_url": p.Server.URL() + "/" + path,
		"git_http_url": p.Server.URL() + "/" + path + ".git", "visibility_level": 10,
	}
}

func (p *project) hookRequest(q *fakeforge.Request) object {
	source := p.namespace()
	if q.Fork != nil {
		source = q.Fork.Owner.Login
	}
	attributes := object{
		"id": q.ID, "iid": q.Number, "title": title(q), "description": "", "state": stateNames[q.State],
		"author_id": q.Author.ID, "draft": q.Draft, "work_in_progress": q.Draft, "url": p.requestURL(q.Number),
		"last_commit": p.hookCommit(q.Head()), "source_branch": q.Source, "source_project_id": p.sourceID(q),
		"source": p.hookProject(p.sourceID(q), source), "target_branch": q.Target, "target_project_id": p.ID,
		"target": p.hookProject(p.ID, p.namespace()), "merge_status": "unchecked",
		"merge_commit_sha": fakeforge.OrNull(q.MergeCommit), "head_pipeline_id": nil,
		"created_at": hookTime(q.Created), "updated_at": hookTime(q.Updated),
	}
	if head := p.headPipeline(q); head != nil {
		attributes["head_pipeline_id"] = head.id
	}
	return attributes
}

func (p *project) namespace() string { return strings.TrimSuffix(p.Path(), "/"+p.Name()) }
