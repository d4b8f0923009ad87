package roots

import (
	"fmt"
	"maps"
	"os"
	"testing"

	"github.com/planwarden/planwarden/internal/config"
)

// fleet is a repository of n roots that share two modules and a template.
func fleet(n int) files {
	repo := files{
		"modules/cluster/main.tf": "variable \"guests\" {}\nmodule \"vm\" {\n source = \"../vm\"\n" +
			" for_each = var.guests\n init = each.value.init\n}",
		"modules/vm/main.tf": "variable \"init\" {}\n" +
			times(10, "resource \"vm\" \"v#\" {\n name = \"v#\"\n data = templatefile(var.init, {})\n"+
				" disk { size = 40 }\n}\n"),
		"templates/base.yaml": "",
	}
	for i := range n {
		dir := fmt.Sprintf("sites/%d/%d/", i/20, i)
		maps.Copy(repo, files{
			dir + "main.tf": "variable \"guests\" {}\nmodule \"c\" {\n" +
				" source = \"../../../modules/cluster\"\n guests = var.guests\n}",
			dir + "backend.tf": fmt.Sprintf("terraform {\n backend \"s3\" { key = \"%d\" }\n}", i),
			dir + "terraform.tfvars": fmt.Sprintf(
				`guests = { a%d = { init = "own.yaml" }, b = { init = "../../../templates/base.yaml" } }`, i),
			dir + "own.yaml":  "",
			dir + "README.md": "",
		})
	}
	return repo
}

// BenchmarkDiscover is what a push costs for one tree: discovery, and each root's hash.
func BenchmarkDiscover(b *testing.B) {
	for _, n := range []int{100, 1000} {
		repo, dir := fleet(n), b.TempDir()
		if err := os.CopyFS(dir, repo.fs()); err != nil {
			b.Fatal(err)
		}
		for _, cache := range []*Cache{nil, NewCache(32 << 20)} {
			b.Run(fmt.Sprintf("roots=%d/cached=%t", n, cache != nil), func(b *testing.B) {
				b.ReportAllocs()
				options := Options{Cache: cache, Blobs: repo}
				options.Discover(os.DirFS(dir), config.Project{})
				for b.Loop() {
					found := options.Discover(os.DirFS(dir), config.Project{})
					if len(found) != n {
						b.Fatalf("found %d roots", len(found))
					}
					for _, root := range found {
						root.Inputs(repo)
					}
				}
			})
		}
	}
}
