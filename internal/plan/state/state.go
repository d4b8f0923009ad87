// Package state reads what `state pull` prints, and edits single instances in it.
// What it does not understand, it keeps as it is.
package state

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"
)

// format is the version that every engine has written since Terraform 0.12.
const format = 4

type object = map[string]json.RawMessage

// State is a parsed state. It holds unredacted secrets. A state that was never written has no Lineage.
type State struct {
	Lineage   string
	serial    uint64
	fields    object
	resources []*resource
}

// resourceName identifies a resource within its state.
type resourceName struct{ Module, Mode, Type, Name string }

type resource struct {
	resourceName
	fields    object
	instances []*Instance
}

// Instance is one object of a resource.
type Instance struct {
	// Address is as the engine writes it, with any secret in its keys.
	Address string
	Type    string
	// Deposed is the key of an object that a replace has set aside, or "".
	Deposed string
	Tainted bool
	// Attributes are the instance's values. SensitivePaths is the engine's list of the sensitive attributes.
	Attributes, SensitivePaths json.RawMessage

	resource *resource
	text     json.RawMessage
}

// Parse reads a state. An empty text is a state that was never written.
func Parse(text []byte) (*State, error) {
	s := &State{}
	if len(bytes.TrimSpace(text)) == 0 {
		return s, nil
	}
	var head struct {
		Version   int
		Lineage   string
		Serial    uint64
		Resources []json.RawMessage
	}
	if err := decodeTwice(text, &head, &s.fields); err != nil {
		return nil, err
	}
	if head.Version != format {
		return nil, fmt.Errorf("the state has the format %d, and planwarden reads only format %d", head.Version, format)
	}
	s.Lineage = head.Lineage
	s.serial = head.Serial
	for _, text := range head.Resources {
		r, err := parseResource(text)
		if err != nil {
			return nil, err
		}
		s.resources = append(s.resources, r)
	}
	return s, nil
}

// decodeTwice reads the fields that we know, and then all of them.
func decodeTwice(text []byte, known any, all *object) error {
	err := json.Unmarshal(text, known)
	if err == nil {
		err = json.Unmarshal(text, all)
	}
	if err != nil {
		return fmt.Errorf("reading the state: %w", err)
	}
	return nil
}

func parseResource(text []byte) (*resource, error) {
	var head struct {
		resourceName
		Instances []json.RawMessage
	}
	r := &resource{}
	if err := decodeTwice(text, &head, &r.fields); err != nil {
		return nil, err
	}
	r.resourceName = head.resourceName
	for _, text := range head.Instances {
		var fields struct {
			Key             any `json:"index_key"`
			Status, Deposed string
			Attributes      json.RawMessage
			Sensitive       json.RawMessage `json:"sensitive_attributes"`
		}
		if err := json.Unmarshal(text, &fields); err != nil {
			return nil, fmt.Errorf("reading the state: %w", err)
		}
		r.instances = append(r.instances, &Instance{
			Address: r.address(fields.Key), Type: r.Type, Deposed: fields.Deposed, Tainted: fields.Status == "tainted",
			Attributes: fields.Attributes, SensitivePaths: fields.Sensitive, resource: r, text: text,
		})
	}
	return r, nil
}

func (n resourceName) address(key any) string {
	address := n.Type + "." + n.Name
	if n.Mode == "data" {
		address = "data." + address
	}
	if n.Module != "" {
		address = n.Module + "." + address
	}
	switch key := key.(type) {
	case float64:
		return address + "[" + strconv.FormatFloat(key, 'f', -1, 64) + "]"
	case string:
		return address + "[" + string(hclwrite.TokensForValue(cty.StringVal(key)).Bytes()) + "]"
	}
	return address
}

// Instances lists the instances of the managed resources, including deposed objects.
func (s *State) Instances() []*Instance { return s.instancesOf("managed") }

// DataSources lists the instances of the data sources.
func (s *State) DataSources() []*Instance { return s.instancesOf("data") }

func (s *State) instancesOf(mode string) (all []*Instance) {
	for _, r := range s.resources {
		if r.Mode == mode {
			all = append(all, r.instances...)
		}
	}
	return all
}

// Output is one of the root module's outputs.
type Output struct {
	Value     json.RawMessage
	Sensitive bool
}

// Outputs returns the outputs by name.
func (s *State) Outputs() (outputs map[string]Output) {
	_ = json.Unmarshal(s.fields["outputs"], &outputs) // A state need not have any.
	return outputs
}

// Find returns the first instance for whose address wanted is true, or nil. It skips deposed objects.
func (s *State) Find(wanted func(address string) bool) *Instance {
	for _, i := range s.Instances() {
		if i.Deposed == "" && wanted(i.Address) {
			return i
		}
	}
	return nil
}

// Equal reports whether two instances are the same in every way.
func (i *Instance) Equal(other *Instance) bool {
	var a, b bytes.Buffer
	valid := json.Compact(&a, i.text) == nil && json.Compact(&b, other.text) == nil
	return valid && i.Address == other.Address && bytes.Equal(a.Bytes(), b.Bytes())
}

// Remove removes an instance from the state. It also removes the resource if that has no other instance.
func (s *State) Remove(i *Instance) {
	r := i.resource
	r.instances = slices.DeleteFunc(r.instances, func(other *Instance) bool { return other == i })
	if len(r.instances) == 0 {
		s.resources = slices.DeleteFunc(s.resources, func(other *resource) bool { return other == r })
	}
}

// Add adds an instance from another state. The caller must first remove any instance with the same address.
func (s *State) Add(from *Instance) {
	at := slices.IndexFunc(s.resources, func(r *resource) bool { return r.resourceName == from.resource.resourceName })
	if at < 0 {
		at = len(s.resources)
		created := &resource{resourceName: from.resource.resourceName, fields: from.resource.fields}
		s.resources = append(s.resources, created)
	}
	added := *from
	added.resource = s.resources[at]
	added.resource.instances = append(added.resource.instances, &added)
}

// Next returns the state with the next serial, for `state push`. The engine refuses
// it if anyone else has written a state with resources since the pull.
func (s *State) Next() ([]byte, error) {
	resources := []map[string]any{}
	for _, r := range s.resources {
		instances := []json.RawMessage{}
		for _, i := range r.instances {
			instances = append(instances, i.text)
		}
		resources = append(resources, with(r.fields, map[string]any{"instances": instances}))
	}
	return json.Marshal(with(s.fields, map[string]any{"serial": s.serial + 1, "resources": resources}))
}

func with(fields object, changed map[string]any) map[string]any {
	all := map[string]any{}
	for name, value := range fields {
		all[name] = value
	}
	maps.Copy(all, changed)
	return all
}
