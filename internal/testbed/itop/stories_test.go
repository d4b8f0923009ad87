package itop

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// A story is a series of calls to a real iTop 3.3 with its sample data, and no ticket at the start.
// Its file's name starts with the site's model.
func TestStoriesGoAsRecorded(t *testing.T) {
	files, err := filepath.Glob("testdata/stories/*.json")
	if err != nil || len(files) == 0 {
		t.Fatalf("no stories: %v", err)
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			data, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			var story struct{ Calls []recording }
			if err := json.Unmarshal(data, &story); err != nil || len(story.Calls) == 0 {
				t.Fatalf("no calls: %v", err)
			}
			s := New(t)
			if strings.HasPrefix(filepath.Base(file), "simple_") {
				s.UseSimpleModel()
			}
			for _, call := range story.Calls {
				status, got := replay(t, s, call)
				want := call.Response
				if status != call.Status || *got.Code != *want.Code {
					t.Fatalf("%s: got code %d, want %d", call.Request.Form["json_data"], *got.Code, *want.Code)
				}
				if diff := cmp.Diff(timeless(want), timeless(got)); diff != "" {
					t.Fatalf("%s:\n%s", call.Request.Form["json_data"], diff)
				}
			}
		})
	}
}

// timeless returns the objects of a reply in the order of their ids, without what depends on the time of the call
// or on the rest of the site.
func timeless(r reply) (objects []object) {
	for _, o := range r.Objects {
		objects = append(objects, o)
	}
	slices.SortFunc(objects, func(a, b object) int {
		if a.Class == profileClass {
			return strings.Compare(a.Fields.text("profile"), b.Fields.text("profile"))
		}
		return strings.Compare(strings.Repeat("0", 9-len(a.Key))+a.Key, strings.Repeat("0", 9-len(b.Key))+b.Key)
	})
	for i, o := range objects {
		if slices.Contains([]string{creationClass, editClass, profileClass}, o.Class) {
			objects[i].Key = ""
			delete(o.Fields, "id")
		}
		clock := []string{"last_update", "approval_date"}
		if edited := o.Fields.text("attcode"); edited == "approval_date" || edited == "close_date" {
			clock = append(clock, "newvalue")
		}
		for _, name := range clock {
			if o.Fields.text(name) != "" {
				o.Fields[name] = "a date"
			}
		}
		keepMessages(o.Fields, "private_log")
	}
	return objects
}
