package planner

import (
	"slices"
	"testing"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/testbed"
)

// environments is one folder that is two roots, each with its var file and its state.
func (b *bench) environments() testbed.Files {
	return testbed.Files{
		config.ProjectFile: `
roots:
  - {name: dev, path: app, var_files: [dev.tfvars], backend_config: [dev.backend]}
  - {name: prod, path: app, var_files: [prod.tfvars], backend_config: [prod.backend]}
`,
		"app/main.tf":     "terraform {\n backend \"http\" {}\n}\nvariable \"size\" {}\n" + resource("var.size"),
		"app/dev.tfvars":  `size = "small"`,
		"app/prod.tfvars": `size = "large"`,
		"app/dev.backend": `address = "` + b.stateURL + `/dev"`, "app/prod.backend": `address = "` + b.stateURL + `/prod"`,
	}
}

func (b *bench) wantTouched(names ...string) {
	b.t.Helper()
	if touched := b.survey().Touched; !slices.Equal(touched, names) {
		b.t.Fatalf("%q are touched, want %q", touched, names)
	}
}

func TestOneFolderIsSeveralRoots(t *testing.T) {
	b := newBench(t)
	b.merge(b.environments())
	b.push(testbed.Files{"app/prod.tfvars": `size = "huge"`})
	b.wantTouched("prod")
	v := b.survey()
	if prod := v.Roots["prod"]; prod.Folder != "app" || prod.State != v.OnTarget["prod"].State ||
		prod.State == v.OnTarget["dev"].State {
		t.Errorf("prod is %+v, and the target has %+v", prod, v.OnTarget)
	}
	b.deploy("prod")
	b.wantLive("prod", "terraform_data.a", "huge")
}
