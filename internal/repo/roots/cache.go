package roots

import (
	"sync"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// Cache keeps parsed files by their blob id, from one discovery to the next.
// It is safe for concurrent use, and a nil Cache keeps nothing.
type Cache struct {
	mu    sync.Mutex
	limit int
	// When recent holds half the limit, it replaces old, whose entries are dropped.
	recent, old map[fileKey]cached
	size        int
}

type cached struct {
	file *file
	size int
}

// NewCache returns a cache that holds about limit bytes at most.
func NewCache(limit int) *Cache { return &Cache{limit: limit, recent: map[fileKey]cached{}} }

func (c *Cache) get(blob fileKey) *file {
	if c == nil {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	entry, ok := c.recent[blob]
	if !ok {
		entry, ok = c.old[blob]
		if ok {
			c.add(blob, entry)
		}
	}
	return entry.file
}

func (c *Cache) put(blob fileKey, f *file) {
	if c == nil || blob.name == "" {
		return
	}
	entry := cached{f, f.weight()}
	c.mu.Lock()
	defer c.mu.Unlock()
	if entry.size <= c.limit/2 {
		c.add(blob, entry)
	}
}

func (c *Cache) add(blob fileKey, entry cached) {
	if c.size+entry.size > c.limit/2 {
		c.old = c.recent
		c.recent = map[fileKey]cached{}
		c.size = 0
	}
	c.recent[blob] = entry
	c.size += entry.size
}

// weight estimates the bytes that a file keeps alive.
func (f *file) weight() int {
	const perNode = 300
	size := perNode + len(f.source)
	add := func(node hclsyntax.Node) {
		_ = hclsyntax.VisitAll(node, func(node hclsyntax.Node) hcl.Diagnostics {
			size += perNode
			switch node := node.(type) {
			case *hclsyntax.LiteralValueExpr:
				if node.Val.IsKnown() && !node.Val.IsNull() && node.Val.Type() == cty.String {
					size += len(node.Val.AsString())
				}
			case *hclsyntax.ScopeTraversalExpr:
				size += len(node.Traversal) * perNode / 3
			}
			return nil
		})
	}
	add(f.body)
	if f.template != nil {
		add(f.template)
	}
	var last *binder
	for _, site := range f.sites {
		if size > 1<<26 { // No cache has room for this, and nested sites would be counted many times.
			break
		}
		add(site.expr)
		if site.binder != last && site.binder != nil {
			add(site.binder.collection)
		}
		last = site.binder
	}
	return size
}
