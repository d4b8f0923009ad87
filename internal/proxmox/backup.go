package proxmox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/planwarden/planwarden/internal/plan/cluster"
)

// notePrefix starts the notes of every backup archive that planwarden creates.
const notePrefix = "planwarden "

var (
	// ErrWrongNode means that the guest has moved, so that nothing was started.
	ErrWrongNode = errors.New("the guest is no longer on that node")
	// ErrNoArchive means that a backup task succeeded, but the storage does not list its archive.
	ErrNoArchive = errors.New("the storage lists no new archive")
)

// Backup is one vzdump of one guest. It is stored before Start, so that any process can find the task and continue.
type Backup struct {
	VMID    int64  `json:"vmid"`
	Node    string `json:"node"`
	Storage string `json:"storage"`
	// Type is "qemu" or "lxc". It is empty in a backup that an earlier release has stored.
	Type string `json:"type,omitempty"`
	// Mark is a word that no other backup has. It goes into the archive's notes, and so into the task's log.
	Mark string `json:"mark"`
	// Earlier lists the archives that existed before this backup.
	Earlier []string `json:"earlier,omitempty"`
	// Task is the UPID, once it is known.
	Task string `json:"task,omitempty"`
	// Archive is the volume's ID, once the task has made it.
	Archive string `json:"archive,omitempty"`
}

type content struct {
	VolID, Notes, Subtype  string
	VMID, CTime, Protected number
}

func contentPath(node, storage string) string {
	return nodePath(node) + "/storage/" + url.PathEscape(storage) + "/content"
}

func (c *Client) archives(ctx context.Context, node, storage string, vmid int64) ([]cluster.Archive, error) {
	var archives []cluster.Archive
	rows, err := get[[]content](ctx, c, fmt.Sprint(contentPath(node, storage), "?content=backup&vmid=", vmid))
	for _, row := range rows {
		archive := cluster.Archive{ID: row.VolID, Notes: row.Notes}
		if row.CTime > 0 {
			archive.Made = time.Unix(int64(row.CTime), 0).UTC()
		}
		if row.VMID == 0 || int64(row.VMID) == vmid {
			archives = append(archives, archive)
		}
	}
	return archives, err
}

// TryStorage returns why a node cannot list the backups of a storage, or nil.
func (c *Client) TryStorage(ctx context.Context, node, storage string) error {
	// Ask only for one guest's backups, since a backup server may take long to list them all.
	_, err := c.archives(ctx, node, storage, 100)
	return err
}

// Prepare returns a backup that is not started.
func (c *Client) Prepare(ctx context.Context, g cluster.Guest, storage, mark string) (Backup, error) {
	b := Backup{VMID: g.VMID, Node: g.Node, Storage: storage, Type: guestType(g.Kind), Mark: mark}
	earlier, err := c.archives(ctx, b.Node, storage, b.VMID)
	for _, archive := range earlier {
		b.Earlier = append(b.Earlier, archive.ID)
	}
	return b, err
}

// unsafeInNotes matches characters that may be unsafe in the notes, such as vzdump's variables and escapes.
var unsafeInNotes = regexp.MustCompile(`[^\w !#./:@-]`)

// Start returns the UPID of a backup's task. The reason goes into the archive's notes.
// The archive is protected, so it does not count against the storage's retention, and no job prunes it.
func (c *Client) Start(ctx context.Context, b Backup, reason string) (string, error) {
	notes := notePrefix + b.Mark + ": " + unsafeInNotes.ReplaceAllString(reason, "_") + c.protectionNote()
	task, err := call[string](ctx, c, http.MethodPost, nodePath(b.Node)+"/vzdump", url.Values{
		"vmid": {fmt.Sprint(b.VMID)}, "storage": {b.Storage}, "mode": {"snapshot"}, "compress": {"zstd"},
		// By default vzdump prunes the guest's older backups.
		"remove":         {"0"},
		"protected":      {"1"},
		"notes-template": {notes},
	})
	if err == nil && !strings.HasPrefix(task, "UPID:") {
		return "", ErrWrongNode
	}
	return task, err
}

// Find returns the UPID of a backup whose Start got no response, or "" if the backup was not started. It also returns
// "" if the cluster refuses to list its tasks. That is safe, since a second task only waits for the first.
func (c *Client) Find(ctx context.Context, b Backup) (string, error) {
	const query = "/tasks?source=all&typefilter=vzdump&limit=10&vmid="
	tasks, err := get[[]struct{ UPID string }](ctx, c, fmt.Sprint(nodePath(b.Node), query, b.VMID))
	if Final(err) {
		return "", nil
	}
	for _, task := range tasks {
		if !strings.HasSuffix(task.UPID, fmt.Sprintf(":vzdump:%d:%s:", b.VMID, c.tokenID())) {
			continue
		}
		b.Task = task.UPID
		p, err := c.Progress(ctx, b)
		if err != nil {
			return "", err
		}
		// A task that waits for the node's lock has not logged its notes yet, and has not read the guest either.
		log := strings.Join(p.log, "\n")
		if strings.Contains(log, b.Mark) || !p.Ended && !strings.Contains(log, notePrefix) {
			return b.Task, nil
		}
	}
	return "", err
}

// Progress is the status and the log of a backup's task.
type Progress struct {
	Ended bool
	// Exit is the task's exit status, such as "OK", "WARNINGS: 1" or "job errors".
	Exit string
	log  []string
}

func taskPath(b Backup) string { return nodePath(b.Node) + "/tasks/" + url.PathEscape(b.Task) }

// Progress reads the status and the log of a backup's task.
func (c *Client) Progress(ctx context.Context, b Backup) (Progress, error) {
	status, err := get[struct{ Status, ExitStatus string }](ctx, c, taskPath(b)+"/status")
	if err != nil {
		return Progress{}, err
	}
	p := Progress{Ended: status.Status == "stopped", Exit: status.ExitStatus}
	lines, err := get[[]struct{ T string }](ctx, c, taskPath(b)+"/log?start=0&limit=5000")
	for _, line := range lines {
		p.log = append(p.log, line.T)
	}
	return p, err
}

// Succeeded reports whether the task ended well, perhaps with warnings.
func (p Progress) Succeeded() bool { return p.Exit == "OK" || strings.HasPrefix(p.Exit, "WARNINGS") }

var (
	percent     = regexp.MustCompile(`^(?:INFO: +(?:status: )?|progress )(\d{1,3}%) \(`)
	failure     = regexp.MustCompile(`Backup of VM \d+ failed - (.*)`)
	errorLine   = regexp.MustCompile(`^(?:TASK )?ERROR: (.*)`)
	warningLine = regexp.MustCompile(`^WARN(?:ING)?: (.*)`)
	archiveLine = regexp.MustCompile(`creating .*archive '([^']+)'`)
)

func (p Progress) found(pattern *regexp.Regexp) (texts []string) {
	for _, line := range p.log {
		if match := pattern.FindStringSubmatch(line); match != nil {
			texts = append(texts, match[1])
		}
	}
	return texts
}

// Step describes a running task's progress in a few words, or returns "".
func (p Progress) Step() string {
	if len(p.log) > 0 && strings.Contains(p.log[len(p.log)-1], "trying to get global lock") {
		return "waiting for another backup on its node"
	}
	if done := p.found(percent); len(done) > 0 {
		return done[len(done)-1]
	}
	return ""
}

// Cause returns the log's reason for a task that failed.
func (p Progress) Cause() string {
	return slices.Concat(p.found(failure), p.found(errorLine), []string{p.Exit})[0]
}

// Warnings returns the warnings in the log, or else the exit status, which counts them.
func (p Progress) Warnings() string {
	if warnings := p.found(warningLine); len(warnings) > 0 || p.Exit == "OK" {
		return strings.Join(warnings, "; ")
	}
	return p.Exit
}

// Archive returns the ID of the archive that a successful task created, once the storage lists it. A scheduled job
// may have added another archive meanwhile.
func (c *Client) Archive(ctx context.Context, b Backup, p Progress) (string, error) {
	archives, err := c.archives(ctx, b.Node, b.Storage, b.VMID)
	if err != nil {
		return "", err
	}
	named := p.found(archiveLine)
	for _, archive := range archives {
		ours := archive.Notes == "" || strings.Contains(archive.Notes, b.Mark)
		if len(named) > 0 {
			ours = path.Base(archive.ID) == path.Base(named[0])
		}
		if ours && !slices.Contains(b.Earlier, archive.ID) {
			return archive.ID, nil
		}
	}
	return "", ErrNoArchive
}

// Stop ends a backup's task. vzdump then unlocks the guest, and removes what it had written.
func (c *Client) Stop(ctx context.Context, b Backup) error {
	_, err := call[json.RawMessage](ctx, c, http.MethodDelete, taskPath(b), nil)
	return err
}
