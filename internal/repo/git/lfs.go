package git

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/planwarden/planwarden/internal/forge"
)

// This file is a client of the batch API: https://github.com/git-lfs/git-lfs/blob/main/docs/api/batch.md
// The server is always the repository's own. .lfsconfig is not read, since a request could point it anywhere.

const (
	lfsMediaType = "application/vnd.git-lfs+json"
	// A batch ends with this many objects or bytes, so that its links do not expire before their turn.
	batchObjects, batchBytes = 100, 256 << 20
	longestBatchAnswer       = 4 << 20
	maxRedirects             = 5
	// stallTime is how long a transfer may go without progress.
	stallTime = time.Minute
)

var errStalled = fmt.Errorf("the server sent nothing for %s", stallTime)

// lfsServer is the LFS server of one repository.
type lfsServer struct {
	client *http.Client
	// repo is the repository's address, ending in ".git". Only what lies under it gets the authorization.
	repo          *url.URL
	authorization string
}

type lfsObject struct {
	OID  string `json:"oid"`
	Size int64  `json:"size"`
}

// lfsAnswer is what the server says of one object.
type lfsAnswer struct {
	OID     string
	Actions struct{ Download lfsAction }
	Error   struct{ Code int }
}

type lfsAction struct {
	Href   string
	Header map[string]string
}

// fetchLFS brings the objects of the part's files into its store. It returns the error of each file that failed.
func (p *part) fetchLFS(ctx context.Context, access Access, files []*node) map[*node]error {
	failures := map[*node]error{}
	store := &p.repo.files
	files = slices.DeleteFunc(slices.Clone(files), store.has)
	if len(files) == 0 {
		return failures
	}
	defer pruneUnused(store.dir)
	var server lfsServer
	remote, down := p.remote(ctx)
	if down == nil {
		server, down = newLFSServer(remote, access.Client.Transport)
	}
	for len(files) > 0 {
		batch := nextBatch(files)
		files = files[len(batch):]
		var answers map[string]lfsAnswer
		if down == nil && access.Relay == nil {
			answers, down = server.ask(ctx, batch)
		}
		for _, n := range batch {
			err := down
			if err == nil {
				err = store.add(ctx, n, func(w io.Writer) error {
					if access.Relay != nil {
						return server.downloadRelayed(ctx, n, w)
					}
					return server.download(ctx, answers[n.id], n.size, w)
				})
			}
			if errors.Is(err, errStalled) {
				down = err
			}
			if err != nil {
				failures[n] = err
			}
		}
	}
	return failures
}

func nextBatch(files []*node) []*node {
	var size int64
	for i, n := range files {
		if i == batchObjects || size > batchBytes {
			return files[:i]
		}
		size += n.size
	}
	return files
}

func newLFSServer(remote forge.Remote, transport http.RoundTripper) (lfsServer, error) {
	repo, err := url.Parse(strings.TrimSuffix(remote.URL, ".git") + ".git")
	// Redirects are followed by hand: Go would send the credential on to another port, or to a subdomain.
	plain := &http.Client{
		Transport:     transport,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return lfsServer{client: plain, repo: repo, authorization: remote.Authorization}, err
}

// ask returns the server's answers by object id.
func (s lfsServer) ask(ctx context.Context, files []*node) (map[string]lfsAnswer, error) {
	var objects []lfsObject
	for _, n := range files {
		objects = append(objects, lfsObject{n.id, n.size})
	}
	question := map[string]any{"operation": "download", "transfers": []string{"basic"}, "objects": objects}
	body, _ := json.Marshal(question) // Plain data cannot fail.
	header := http.Header{"Accept": {lfsMediaType}, "Content-Type": {lfsMediaType}}
	if s.authorization != "" {
		header.Set("Authorization", s.authorization)
	}
	var text bytes.Buffer
	address := s.repo.JoinPath("info/lfs/objects/batch")
	batch := lfsRequest{method: http.MethodPost, address: address, header: header, body: body}
	if _, err := s.transfer(ctx, batch, &text, longestBatchAnswer); err != nil {
		return nil, err
	}
	var answer struct{ Objects []lfsAnswer }
	if err := json.Unmarshal(text.Bytes(), &answer); err != nil {
		return nil, fmt.Errorf("%s does not answer as an LFS server", s.repo.Host)
	}
	answers := map[string]lfsAnswer{}
	for _, object := range answer.Objects {
		answers[object.OID] = object
	}
	return answers, nil
}

// download writes at most one byte more than size.
func (s lfsServer) download(ctx context.Context, answer lfsAnswer, size int64, w io.Writer) error {
	action := answer.Actions.Download
	if code := cmp.Or(answer.Error.Code, http.StatusNotFound); action.Href == "" {
		if code == http.StatusNotFound || code == http.StatusGone {
			return errors.New("the LFS server does not have its content: run `git lfs push --all origin`")
		}
		return fmt.Errorf("%s refused it with code %d", s.repo.Host, code)
	}
	address, err := s.repo.Parse(action.Href)
	if err != nil {
		return fmt.Errorf("%s gave no valid link to it", s.repo.Host)
	}
	header := http.Header{}
	for name, value := range action.Header {
		header.Set(name, value)
	}
	// Gitea and GitLab return our own credential, with a link to their public host name. planwarden may reach them
	// under another name, so the link is rewritten.
	if _, rest, found := strings.Cut(address.Path, ".git/"); found && s.isOurs(header.Get("Authorization")) {
		address = s.repo.JoinPath(rest)
	}
	for range maxRedirects + 1 {
		get := lfsRequest{method: http.MethodGet, address: address, header: s.headerFor(address, header)}
		next, err := s.transfer(ctx, get, w, size+1)
		if next == nil {
			return err
		}
		if !sameOrigin(next, address) {
			header = http.Header{}
		}
		address = next
	}
	return fmt.Errorf("its link was redirected more than %d times", maxRedirects)
}

// isOurs reports whether a header's value holds the repository's credential.
func (s lfsServer) isOurs(value string) bool {
	words := strings.Fields(s.authorization)
	return len(words) > 0 && strings.Contains(value, words[len(words)-1])
}

// headerFor returns the headers that the server asked for, with our credential only for the repository's own address.
func (s lfsServer) headerFor(address *url.URL, asked http.Header) http.Header {
	header := asked.Clone()
	if !isUnder(address, s.repo) {
		maps.DeleteFunc(header, func(_ string, values []string) bool { return s.isOurs(values[0]) })
	} else if header.Get("Authorization") == "" && s.authorization != "" {
		header.Set("Authorization", s.authorization)
	}
	return header
}

type lfsRequest struct {
	method  string
	address *url.URL
	header  http.Header
	body    []byte
	// relayed is true for a request to a Relay.
	relayed bool
}

// transfer copies up to limit bytes of an answer. For a redirect, it returns where that leads beside the error.
// Its errors name the host alone, since a link may be signed.
func (s lfsServer) transfer(ctx context.Context, r lfsRequest, w io.Writer, limit int64) (next *url.URL, err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(stallTime, func() { cancel(errStalled) })
	defer watchdog.Stop()
	failed := func(err error) error {
		if withLink, ok := errors.AsType[*url.Error](err); ok {
			err = withLink.Err
		}
		return fmt.Errorf("the transfer from %s failed: %w", r.address.Host, cmp.Or(context.Cause(ctx), err))
	}
	request, err := http.NewRequestWithContext(ctx, r.method, r.address.String(), bytes.NewReader(r.body))
	if err != nil {
		return nil, failed(err)
	}
	request.Header = r.header
	response, err := s.client.Do(request)
	if err != nil {
		return nil, failed(err)
	}
	defer func() { _ = response.Body.Close() }()
	if code := response.StatusCode; code != http.StatusOK {
		if code/100 == 3 {
			next, _ = response.Location() // Without one, it is a failure like any other.
		}
		if why := response.Header.Get(RelayFailureHeader); why != "" && r.relayed {
			return nil, errors.New(why)
		}
		return next, fmt.Errorf("%s answered HTTP %d%s", r.address.Host, code, lfsRemedies[code])
	}
	if _, err := io.Copy(progress{w, watchdog}, io.LimitReader(response.Body, limit)); err != nil {
		return nil, failed(err)
	}
	return nil, nil
}

const checkLFSAccess = ": check that LFS is turned on there, and that the token can read the repository"

var lfsRemedies = map[int]string{
	http.StatusUnauthorized: checkLFSAccess, http.StatusForbidden: checkLFSAccess, http.StatusNotFound: checkLFSAccess,
}

// progress is a writer that resets a watchdog timer on each write.
type progress struct {
	w        io.Writer
	watchdog *time.Timer
}

func (p progress) Write(data []byte) (int, error) {
	p.watchdog.Reset(stallTime)
	return p.w.Write(data)
}
