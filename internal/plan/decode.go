package plan

import (
	"cmp"
	"compress/flate"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"slices"

	tfjson "github.com/hashicorp/terraform-json"
)

// ErrErrored is returned for the partial plan that the engine saves when planning fails.
var ErrErrored = errors.New(
	"the plan is marked as errored, so its changes are incomplete: fix the engine's errors and plan again")

const howToExport = "give the output of `tofu show -json PLANFILE`"

// document is the part of plan JSON that we keep. The prior state and the
// planned values repeat every resource, so they are only passed through.
type document struct {
	tfjson.Plan
	errored bool
	keys    map[string]bool
	secrets secretSet
	// tainted has the addresses of the tainted current objects in the prior state.
	tainted map[string]bool
	// dataSources has the addresses of the data sources in the prior state.
	dataSources []string
	// unplanned has the prior state's guests that have no entry among the changes, as in a targeted plan.
	// It is filled only if keepsGuests is set.
	unplanned   []stateResource
	keepsGuests bool
}

// stateResource is an object in the prior state or the planned values.
type stateResource struct {
	Values  any      `json:"values"`
	Marks   markTree `json:"sensitive_values"`
	Address string   `json:"address"`
	Mode    string   `json:"mode"`
	Type    string   `json:"type"`
	Deposed string   `json:"deposed_key"`
	Tainted bool     `json:"tainted"`
}

// decode finds the one plan in a file of at most limit bytes. On an error, it
// also returns what it has read so far.
func decode(file io.Reader, limit int64, o Options) (*document, error) {
	text, err := plainText(file, limit)
	if err != nil {
		return newDocument(), explain(err)
	}
	found := &objects{text: text}
	// best is the plan, or else the first object, which says what the file is instead.
	var best *document
	for err = found.next(); err == nil; err = found.next() {
		doc := newDocument()
		doc.keepsGuests = o.Inventory
		switch err := doc.read(found); {
		case err != nil:
			return doc, explain(cmp.Or(found.failure, err))
		case best != nil && best.isPlan() && doc.isPlan():
			return best, errors.New("the file holds more than one plan: review each plan separately")
		case best == nil || doc.isPlan():
			best = doc
		}
	}
	switch ended := errors.Is(err, io.EOF); {
	case best != nil && (ended || !best.isPlan()):
		return best, best.validate()
	case !ended:
		return cmp.Or(best, newDocument()), explain(err)
	case found.skippedText:
		return newDocument(), errors.New("this is not plan JSON, because no line starts a JSON object: " + howToExport)
	}
	return newDocument(), errors.New("the plan is empty: " + howToExport)
}

// explain turns an error of the decoder into one that tells the user what is wrong with the file.
func explain(err error) error {
	syntax := syntaxError(err)
	member, mistyped := mistypedMember(err)
	_, corrupt := errors.AsType[flate.CorruptInputError](err)
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("the plan stops halfway: export it again")
	case syntax != nil:
		return fmt.Errorf("the plan is not valid JSON, or stops halfway (%w): %s", syntax, howToExport)
	case mistyped:
		return fmt.Errorf("this JSON is not a plan (%s has another type): %s, unedited",
			cmp.Or(member, "a member"), howToExport)
	case errors.Is(err, errShape):
		return fmt.Errorf("this JSON is not a plan (%w): %s", err, howToExport)
	case corrupt, errors.Is(err, gzip.ErrChecksum), errors.Is(err, gzip.ErrHeader):
		return fmt.Errorf("the plan's gzip is damaged (%w): export it again", err)
	}
	return err
}

func newDocument() *document {
	return &document{keys: map[string]bool{}, secrets: secretSet{}, tainted: map[string]bool{}}
}

// read decodes the plan as a stream, one resource at a time.
func (d *document) read(r io.Reader) error {
	s := newStream(r)
	return s.object(func(key string) error {
		d.keys[key] = true
		return d.field(s, key)
	})
}

func (d *document) isPlan() bool {
	hasChanges := d.keys["planned_values"] || d.keys["resource_changes"] || d.keys["output_changes"]
	return d.errored || d.keys["format_version"] && hasChanges
}

func (d *document) field(s stream, key string) error {
	switch key {
	case "format_version":
		return s.decode(&d.FormatVersion)
	case "terraform_version":
		return s.decode(&d.TerraformVersion)
	case "errored":
		return s.decode(&d.errored)
	case "variables":
		return s.decode(&d.Variables)
	case "configuration":
		return s.decode(&d.Config)
	case "output_changes":
		return s.decode(&d.OutputChanges)
	case "resource_changes":
		return appendChanges(s, &d.ResourceChanges)
	case "resource_drift":
		return appendChanges(s, &d.ResourceDrift)
	case "deferred_changes":
		return appendEach(s, &d.DeferredChanges)
	case "checks":
		return s.decode(&d.Checks)
	case "action_invocations":
		return appendEach(s, &d.ActionInvocations)
	case "prior_state":
		return d.readPriorState(s)
	case "planned_values":
		return walkState(s, d.note)
	}
	return s.SkipValue()
}

// walkState visits each object in a state, in a state's values, or in one of its modules.
func walkState(s stream, visit func(stateResource)) error {
	return s.object(func(key string) error {
		switch key {
		case "values", "root_module":
			return walkState(s, visit)
		case "child_modules":
			return s.array(func() error { return walkState(s, visit) })
		case "resources":
			return s.array(func() error {
				var r stateResource
				err := s.decodeOnce(&r)
				visit(r)
				return err
			})
		}
		return s.SkipValue()
	})
}

// note records an object's secrets and whether it is tainted. The values of data sources appear nowhere else.
func (d *document) note(r stateResource) {
	d.secrets.add("", r.Values, r.Marks.set)
	if r.Tainted && r.Deposed == "" {
		d.tainted[r.Address] = true
	}
	if r.Mode == string(tfjson.DataResourceMode) {
		d.dataSources = append(d.dataSources, r.Address)
	}
}

// readPriorState reads the prior state. It keeps only the guests that are not among the resource changes, which the
// engine writes first.
func (d *document) readPriorState(s stream) error {
	if !d.keepsGuests {
		return walkState(s, d.note)
	}
	planned := map[string]bool{}
	for _, rc := range d.ResourceChanges {
		if rc.DeposedKey == "" {
			planned[rc.Address] = true
		}
	}
	return walkState(s, func(r stateResource) {
		d.note(r)
		isCurrent := r.Mode == string(tfjson.ManagedResourceMode) && r.Deposed == ""
		if isCurrent && IsGuestType(r.Type) && !planned[r.Address] {
			d.unplanned = append(d.unplanned, r)
		}
	})
}

func (d *document) validate() error {
	incomplete := func(rc *tfjson.ResourceChange) bool { return rc == nil || rc.Address == "" || rc.Change == nil }
	incompleteDeferred := func(c *tfjson.DeferredResourceChange) bool { return incomplete(c.ResourceChange) }
	switch {
	case d.keys["@level"]:
		return errors.New("this is the event log of `plan -json`, not a plan: " + howToExport)
	case d.keys["values"] || d.keys["lineage"]:
		return errors.New("this is a state, not a plan: " + howToExport)
	case d.keys["encrypted_data"]:
		return ErrSaved
	case d.errored:
		return ErrErrored
	case !d.isPlan():
		return errors.New("this JSON is not a plan: " + howToExport)
	case slices.ContainsFunc(d.ResourceChanges, incomplete), slices.ContainsFunc(d.ResourceDrift, incomplete),
		slices.ContainsFunc(d.DeferredChanges, incompleteDeferred):
		return errors.New("a resource in the plan lacks its address or its change: export the plan again")
	}
	for name, change := range d.OutputChanges {
		if change == nil {
			return fmt.Errorf("the plan's output %q lacks its change: export the plan again", name)
		}
	}
	return d.Validate()
}
