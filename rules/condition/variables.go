package condition

import (
	"cmp"
	"maps"
	"slices"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/interpreter"

	"github.com/planwarden/planwarden/internal/plan"
)

// change provides the variables of an expression. Each is computed when it is first read.
type change struct {
	*plan.Resource
	root   string
	folder string
	values map[string]any
}

// ResolveName implements interpreter.Activation.
func (c *change) ResolveName(name string) (any, bool) {
	v, declared := variables[name]
	if !declared {
		return nil, false
	}
	if c.values == nil {
		c.values = map[string]any{}
	}
	if c.values[name] == nil {
		c.values[name] = v.value(c)
	}
	return c.values[name], true
}

// Parent implements interpreter.Activation.
func (*change) Parent() interpreter.Activation { return nil }

var (
	object  = cel.MapType(cel.StringType, cel.DynType)
	texts   = cel.ListType(cel.StringType)
	unknown = types.NewUnknown(0, nil)
)

// Each field is a variable of its own, so that a misspelt one fails to compile.
// The guest's values are the planned ones, so that a size limit does not block destroying a guest that exceeds it.
var variables = map[string]struct {
	kind  *cel.Type
	value func(*change) any
}{
	"folder": {cel.StringType, func(c *change) any { return c.folder }},
	"root":   {cel.StringType, func(c *change) any { return c.root }},
	"before": {object, func(c *change) any { return attributes(c.Before) }},
	"after":  {object, func(c *change) any { return attributes(c.After) }},

	"change.address":     {cel.StringType, func(c *change) any { return c.Address }},
	"change.type":        {cel.StringType, func(c *change) any { return c.Type }},
	"change.name":        {cel.StringType, func(c *change) any { return c.Name }},
	"change.module":      {cel.StringType, func(c *change) any { return c.Module }},
	"change.provider":    {cel.StringType, func(c *change) any { return c.Provider }},
	"change.action":      {cel.StringType, func(c *change) any { return string(c.Action) }},
	"change.destructive": {cel.BoolType, func(c *change) any { return c.Destructive }},
	"change.forced_by":   {texts, func(c *change) any { return c.ForcedBy }},

	"guest.kind":      {cel.StringType, func(c *change) any { return string(cmp.Or(c.Guest, &plan.Guest{}).Kind) }},
	"guest.name":      {cel.StringType, func(c *change) any { return text(c.GuestAfter().Name()) }},
	"guest.node":      {cel.StringType, func(c *change) any { return text(c.GuestAfter().Node()) }},
	"guest.pool":      {cel.StringType, pool},
	"guest.vmid":      {cel.IntType, vmid},
	"guest.cores":     {cel.IntType, func(c *change) any { return c.GuestAfter().Cores() }},
	"guest.memory_mb": {cel.IntType, func(c *change) any { return c.GuestAfter().MemoryMB() }},
	"guest.disk_gb":   {cel.IntType, diskGB},
	"guest.ips":       {texts, ips},
}

func names() []string { return slices.Sorted(maps.Keys(variables)) }

func attributes(side plan.Value) any {
	if side.Null() {
		return map[string]any{}
	}
	return side.Native(unknown)
}

func text(v plan.Value) any {
	if v.Unknown() {
		return unknown
	}
	return v.Text()
}

func pool(c *change) any {
	name, _ := c.GuestAfter().Pool()
	return text(name)
}

func vmid(c *change) any {
	id, _ := c.GuestAfter().VMID()
	return id
}

func diskGB(c *change) any {
	var bytes int64
	for _, d := range c.GuestAfter().Disks() {
		bytes += d.Bytes
	}
	return bytes >> 30
}

func ips(c *change) any {
	var all []string
	for _, i := range c.GuestAfter().Interfaces() {
		for _, a := range i.Addresses {
			all = append(all, a.IP.String())
		}
	}
	return all
}
