package fakeforge

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// Object is a JSON object in a response or a webhook request.
type Object map[string]any

// Refusal is an error with the HTTP status that the API returns for it.
type Refusal struct {
	Status  int
	Message string
}

func (r *Refusal) Error() string { return fmt.Sprint(r.Status, " ", r.Message) }

// Refuse returns a *Refusal.
func Refuse(status int, format string, args ...any) error {
	return &Refusal{status, fmt.Sprintf(format, args...)}
}

// These are the common refusals.
var (
	ErrUnauthorized = Refuse(http.StatusUnauthorized, "Unauthorized")
	ErrForbidden    = Refuse(http.StatusForbidden, "Forbidden")
	ErrNotFound     = Refuse(http.StatusNotFound, "Not Found")
)

// Call is an authenticated API call.
type Call struct {
	Server *Server
	User   *User
	// Repo and Request are set where the route names them. Repo is locked.
	Repo    *Repo
	Request *Request
	// Status and Header belong to the response. Status starts as 201 for a POST, and otherwise as 200.
	Status int
	Header http.Header

	http *http.Request
	body Object
}

// Handler answers a call with a value for JSON, or nil for no body.
type Handler func(*Call) (any, error)

// Handle adds an API route. In the pattern, {project} or {owner}/{name} stand
// for a repository, and {number} for one of its requests.
func (s *Server) Handle(pattern string, handler Handler) {
	s.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		repo := s.Repo(cmp.Or(r.PathValue("project"), r.PathValue("owner")+"/"+r.PathValue("name")))
		s.withFaults(w, r, repo, func(w http.ResponseWriter) {
			call := &Call{Server: s, Repo: repo, Status: http.StatusOK, Header: w.Header(), http: r}
			if r.Method == http.MethodPost {
				call.Status = http.StatusCreated
			}
			reply, err := call.run(handler)
			if err == nil {
				call.conform(reply)
			} else {
				refusal, ok := errors.AsType[*Refusal](err)
				if !ok {
					refusal = &Refusal{http.StatusInternalServerError, err.Error()}
				}
				call.Status, reply = refusal.Status, s.protocol.ErrorBody(refusal)
			}
			if err == nil && call.unchanged(reply) {
				w.WriteHeader(http.StatusNotModified)
				return
			}
			s.charged.Add(1)
			call.spend(1)
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(call.Status)
			if reply != nil {
				_ = json.NewEncoder(w).Encode(reply) // It fails only when the client has left.
			}
		})
	})
}

func (c *Call) run(handler Handler) (any, error) {
	var reaches bool
	c.User, reaches = c.Server.authenticate(c.Server.protocol.Token(c.http.Header), c.Repo)
	switch wait := c.limited(); {
	case c.User == nil:
		return nil, ErrUnauthorized
	case wait > 0:
		c.Header.Set("Retry-After", strconv.Itoa(int(wait/time.Second)+1))
		return nil, &c.Server.protocol.Limited
	case c.spend(0):
		return nil, &c.Server.protocol.Exhausted
	case !reaches:
		return nil, ErrNotFound
	}
	decoder := json.NewDecoder(c.http.Body)
	decoder.UseNumber()
	if err := decoder.Decode(&c.body); err != nil && !errors.Is(err, io.EOF) {
		return nil, Refuse(http.StatusBadRequest, "Problems parsing JSON")
	}
	if c.Repo == nil {
		if c.Path("project") != "" || c.Path("owner") != "" {
			return nil, ErrNotFound
		}
		return handler(c)
	}
	c.Repo.Lock()
	defer c.Repo.Unlock()
	if c.Path("number") != "" {
		c.Request = c.Repo.Request(c.PathID("number"))
		if c.Request == nil {
			return nil, ErrNotFound
		}
	}
	return handler(c)
}

// unchanged sets a reply's ETag, and reports whether the caller has that reply already.
// As on GitHub, the ETag is a hash of the call's Accept and Authorization headers and of the body.
func (c *Call) unchanged(reply any) bool {
	encoded, err := json.Marshal(reply)
	if err != nil || !c.Server.protocol.Conditional || !c.Reads() {
		return false
	}
	hashed := fmt.Appendf(nil, "%s:%s:%s\n", c.http.Header.Get("Accept"), c.http.Header.Get("Authorization"), encoded)
	tag := fmt.Sprintf(`"%x"`, sha256.Sum256(hashed))
	c.Header.Set("ETag", "W/"+tag)
	return strings.TrimPrefix(c.http.Header.Get("If-None-Match"), "W/") == tag
}

func (c *Call) limited() time.Duration {
	if c.Repo == nil {
		return c.Server.limitLeft()
	}
	return max(c.Server.limitLeft(), c.Repo.faults.limitLeft())
}

// Reads reports whether the call is a GET.
func (c *Call) Reads() bool { return c.http.Method == http.MethodGet }

// Redirect redirects the call to its own URL, with from replaced by to.
func (c *Call) Redirect(status int, from, to string) error {
	c.Header.Set("Location", strings.Replace(c.http.RequestURI, from, to, 1))
	return Refuse(status, "Moved Permanently")
}

// Has reports whether the JSON body has a field.
func (c *Call) Has(name string) bool { return c.body[name] != nil }

// Field returns a value within an object of the JSON body as text, or "".
func (c *Call) Field(object, name string) string {
	fields, _ := c.body[object].(map[string]any)
	if fields[name] == nil {
		return ""
	}
	return fmt.Sprint(fields[name])
}

// List returns a list of the JSON body.
func (c *Call) List(name string) (texts []string) {
	items, _ := c.body[name].([]any)
	for _, item := range items {
		texts = append(texts, fmt.Sprint(item))
	}
	return texts
}

// Path returns a wildcard of the route.
func (c *Call) Path(name string) string { return c.http.PathValue(name) }

// PathID returns a wildcard of the route as a number, or 0.
func (c *Call) PathID(name string) int64 {
	id, _ := strconv.ParseInt(c.Path(name), 10, 64)
	return id
}

// Param returns a parameter of the JSON body or the query as text, or "".
func (c *Call) Param(name string) string {
	if value := c.body[name]; value != nil {
		return fmt.Sprint(value)
	}
	return c.http.URL.Query().Get(name)
}

// Allows reports whether a filtering parameter is absent or equal to value.
func (c *Call) Allows(name string, value any) bool {
	return c.Param(name) == "" || c.Param(name) == fmt.Sprint(value)
}

// Time returns a parameter that holds a time, or the zero time if it is absent.
func (c *Call) Time(name string) (time.Time, error) {
	if c.Param(name) == "" {
		return time.Time{}, nil
	}
	at, err := time.Parse(time.RFC3339, c.Param(name))
	if err != nil {
		return at, Refuse(http.StatusUnprocessableEntity, "%s is invalid", name)
	}
	return at, nil
}

// Paging is how a list is cut into pages.
type Paging struct {
	// Param is the parameter that chooses the page.
	Param string
	// Size is the size of a page when per_page is not given. It is 100 at most.
	Size int
}

// Page is the position of a page in its list. Next is 0 on the last page.
type Page struct{ Number, Next, Size, Last, Total int }

// Paginate renders the page of items that the call asks for, and sets the Link header.
func Paginate[T any](c *Call, paging Paging, items []T, render func(T) Object) ([]Object, Page) {
	positive := func(name string, fallback int) int {
		if n, err := strconv.Atoi(c.Param(name)); err == nil && n > 0 {
			return n
		}
		return fallback
	}
	page := Page{
		Number: positive(paging.Param, 1), Size: min(positive("per_page", paging.Size), 100), Total: len(items),
	}
	page.Last = max(1, (page.Total+page.Size-1)/page.Size)
	if page.Number < page.Last {
		page.Next = page.Number + 1
		link := func(rel string, number int) string {
			query := c.http.URL.Query()
			query.Set(paging.Param, strconv.Itoa(number))
			return fmt.Sprintf("<%s%s?%s>; rel=%q", c.Server.URL(), c.http.URL.EscapedPath(), query.Encode(), rel)
		}
		c.Header.Set("Link", strings.Join([]string{link("next", page.Next), link("last", page.Last)}, ", "))
	}
	start := min(min(page.Number-1, page.Last)*page.Size, page.Total)
	return Render(items[start:min(start+page.Size, page.Total)], render), page
}

// Render renders each item. The result is never nil, which JSON would show as null.
func Render[T any](items []T, render func(T) Object) []Object {
	objects := make([]Object, len(items))
	for i, item := range items {
		objects[i] = render(item)
	}
	return objects
}

// OrNull returns nil for a zero value, and else the value.
func OrNull[T comparable](value T) any {
	var zero T
	if value == zero {
		return nil
	}
	return value
}
