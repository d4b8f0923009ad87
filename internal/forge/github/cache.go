package github

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"sync"
)

const (
	// cacheSize is the maximum size in bytes of one forge's cached responses.
	cacheSize = 64 << 20
	// pageOverhead estimates the memory that a cached response takes in addition to its strings.
	pageOverhead = 200
	// unchangedHeader marks a response whose body came from the cache.
	unchangedHeader = "Planwarden-Unchanged"
)

// polled matches the paths that every poll reads.
var polled = regexp.MustCompile(
	`/(pulls|user/repos|app/installations|installation/repositories|git/(ref|matching-refs)/.+)$`)

// revalidator is a transport that caches the responses which a poll reads, and makes conditional requests for them.
// GitHub does not count a 304 against the hourly limit. No cached response is used without revalidation.
type revalidator struct {
	next  http.RoundTripper
	cache *pageCache
}

func (v revalidator) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Method != http.MethodGet || !polled.MatchString(request.URL.Path) {
		return v.next.RoundTrip(request)
	}
	address := request.URL.String()
	page, kept := v.cache.get(address)
	var body []byte
	if kept {
		var err error
		if body, err = decompress(page.compressed); err != nil {
			return nil, err
		}
		request = request.Clone(request.Context())
		request.Header.Set("If-None-Match", page.tagFor(request, body))
	}
	response, err := v.next.RoundTrip(request)
	switch {
	case err != nil:
		return nil, err
	case response.StatusCode == http.StatusNotModified && kept:
		response.StatusCode = http.StatusOK
		response.Header.Set("Link", page.link)
		response.Header.Set(unchangedHeader, "true")
	case response.StatusCode == http.StatusOK && response.Header.Get("ETag") != "":
		if body, err = io.ReadAll(response.Body); err != nil {
			return nil, errors.Join(err, response.Body.Close())
		}
		tag := response.Header.Get("ETag")
		v.cache.put(address, cachedPage{
			tag: tag, link: response.Header.Get("Link"), compressed: compress(body),
			computable: strings.TrimPrefix(tag, "W/") == computeTag(request, body),
		})
	default:
		return response, nil
	}
	_ = response.Body.Close() // Nothing more is read from it.
	response.Body = io.NopCloser(bytes.NewReader(body))
	return response, nil
}

type cachedPage struct {
	tag, link string
	// computable is true when computeTag gave the same ETag as GitHub.
	computable bool
	// compressed is the gzipped body. It compresses well, since each pull request in a list has its repository twice.
	compressed []byte
}

// tagFor returns the ETag that GitHub would give to an HTTP request whose response is still body.
func (p cachedPage) tagFor(request *http.Request, body []byte) string {
	if p.computable {
		return computeTag(request, body)
	}
	return p.tag
}

// computeTag computes an ETag as GitHub does. The ETag depends on the token, and an App's token changes every hour.
// GitHub does not document the method. If it changes, a new token costs one call for each cached response. See
// https://github.com/github/docs/issues/34689 and
// https://github.com/bored-engineer/github-conditional-http-transport.
func computeTag(request *http.Request, body []byte) string {
	hash := sha256.New()
	for _, name := range []string{"Accept", "Authorization"} {
		if value := request.Header.Get(name); value != "" {
			hash.Write([]byte(value + ":"))
		}
	}
	hash.Write(body)
	return fmt.Sprintf(`"%x"`, hash.Sum(nil))
}

func compress(body []byte) []byte {
	var compressed bytes.Buffer
	writer := gzip.NewWriter(&compressed)
	_, _ = writer.Write(body) // A buffer takes any write.
	_ = writer.Close()
	return bytes.Clone(compressed.Bytes())
}

func decompress(compressed []byte) ([]byte, error) {
	reader, err := gzip.NewReader(bytes.NewReader(compressed))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(reader)
}

// pageCache holds responses by URL, up to a limit in bytes.
type pageCache struct {
	limit int

	mu    sync.Mutex
	pages map[string]cachedPage
	size  int
}

func newPageCache(limit int) *pageCache {
	return &pageCache{limit: limit, pages: map[string]cachedPage{}}
}

func (c *pageCache) get(address string) (cachedPage, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	page, kept := c.pages[address]
	return page, kept
}

// put stores a page, and makes room by evicting pages at random. Polls read the pages in a cycle, so evicting the
// least recently used page would always evict the one that is needed next.
func (c *pageCache) put(address string, page cachedPage) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.drop(address)
	c.pages[address] = page
	c.size += pageSize(address, page)
	for other := range c.pages {
		if c.size <= c.limit {
			return
		}
		c.drop(other)
	}
}

func (c *pageCache) drop(address string) {
	if page, kept := c.pages[address]; kept {
		c.size -= pageSize(address, page)
		delete(c.pages, address)
	}
}

func pageSize(address string, page cachedPage) int {
	return pageOverhead + len(address) + len(page.tag) + len(page.link) + len(page.compressed)
}
