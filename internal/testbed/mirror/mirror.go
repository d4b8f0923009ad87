// Package mirror publishes releases of OpenTofu, Terraform and Terragrunt on loopback, signed with a key
// that it makes. OpenTofu's are built and served by tofudl's own code.
package mirror

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/ProtonMail/gopenpgp/v2/crypto"
	"github.com/opentofu/tofudl"

	"github.com/planwarden/planwarden/internal/config"
)

const platform = runtime.GOOS + "_" + runtime.GOARCH

// Server is a mirror of all three programs.
type Server struct {
	t         testing.TB
	url       string
	key       *crypto.Key
	publicKey string
	tofu      tofudl.Mirror

	mu sync.Mutex
	// files maps URL paths to content. They take precedence over the OpenTofu mirror's files.
	files     map[string][]byte
	terraform map[string]any
	asked     []string
}

// New starts a mirror without releases.
func New(t testing.TB) *Server {
	t.Helper()
	s := &Server{t: t, files: map[string][]byte{}, terraform: map[string]any{}}
	var err error
	s.key, err = crypto.GenerateKey("Test", "test@example.com", "x25519", 0)
	s.must(err)
	s.publicKey, err = s.key.GetArmoredPublicKey()
	s.must(err)
	storage, err := tofudl.NewFilesystemStorage(t.TempDir())
	s.must(err)
	s.tofu, err = tofudl.NewMirror(tofudl.MirrorConfig{GPGKey: s.publicKey}, storage, nil)
	s.must(err)
	server := httptest.NewServer(http.HandlerFunc(s.serve))
	t.Cleanup(server.Close)
	s.url = server.URL
	return s
}

func (s *Server) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// Settings returns a configuration that allows a range of versions of each program to be downloaded from the mirror.
func (s *Server) Settings(versions string) config.EngineDownloads {
	return config.EngineDownloads{
		Tofu:       &config.Download{Versions: versions, Mirror: s.url, PublicKey: s.publicKey},
		Terraform:  &config.Download{Versions: versions, Mirror: s.url, PublicKey: s.publicKey},
		Terragrunt: &config.Download{Versions: versions, Mirror: s.url + "/terragrunt"},
	}
}

// Publish adds a release of "tofu", "terraform" or "terragrunt".
func (s *Server) Publish(name, version string, program []byte) {
	s.t.Helper()
	switch name {
	case "tofu":
		builder, err := tofudl.NewReleaseBuilder(s.key)
		s.must(err)
		s.must(builder.PackageBinary(tofudl.PlatformAuto, tofudl.ArchitectureAuto, program, nil))
		s.must(builder.Build(s.t.Context(), tofudl.Version(version), s.tofu))
	case "terraform":
		s.publishTerraform(version, program)
	default:
		s.Put(Package(name, version), program)
		s.Put("/terragrunt/v"+version+"/SHA256SUMS", checksum(Package(name, version), program))
	}
}

// Package returns the path in the URL of the file that holds a release's program.
func Package(name, version string) string {
	return map[string]string{
		"tofu":       fmt.Sprintf("/v%s/tofu_%[1]s_%s.tar.gz", version, platform),
		"terraform":  fmt.Sprintf("/terraform/%s/terraform_%[1]s_%s.zip", version, platform),
		"terragrunt": fmt.Sprintf("/terragrunt/v%s/terragrunt_%s", version, platform),
	}[name]
}

func checksum(file string, content []byte) []byte {
	return fmt.Appendf(nil, "%x  %s\n", sha256.Sum256(content), path.Base(file))
}

func (s *Server) publishTerraform(version string, program []byte) {
	var archive bytes.Buffer
	zipper := zip.NewWriter(&archive)
	entry, err := zipper.Create("terraform")
	s.must(err)
	_, err = entry.Write(program)
	s.must(errors.Join(err, zipper.Close()))

	file := Package("terraform", version)
	sums := checksum(file, archive.Bytes())
	ring, err := crypto.NewKeyRing(s.key)
	s.must(err)
	signature, err := ring.SignDetached(crypto.NewPlainMessage(sums))
	s.must(err)

	folder, sumsName := path.Dir(file)+"/", "terraform_"+version+"_SHA256SUMS"
	s.Put(file, archive.Bytes())
	s.Put(folder+sumsName, sums)
	s.Put(folder+sumsName+".sig", signature.GetBinary())
	s.terraform[version] = map[string]any{
		"name": "terraform", "version": version, "shasums": sumsName, "shasums_signature": sumsName + ".sig",
		"builds": []map[string]string{
			{"os": runtime.GOOS, "arch": runtime.GOARCH, "filename": path.Base(file), "url": s.url + file},
		},
	}
	s.putJSON(folder+"index.json", s.terraform[version])
	s.putJSON("/terraform/index.json", map[string]any{"name": "terraform", "versions": s.terraform})
}

func (s *Server) putJSON(file string, value any) {
	text, err := json.Marshal(value)
	s.must(err)
	s.Put(file, text)
}

// Put serves content at a path, in place of what was published there.
func (s *Server) Put(file string, content []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.files[file] = content
}

// Asked counts the calls whose path starts with a prefix.
func (s *Server) Asked(prefix string) (calls int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, file := range s.asked {
		if strings.HasPrefix(file, prefix) {
			calls++
		}
	}
	return calls
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	s.asked = append(s.asked, r.URL.Path)
	content, found := s.files[r.URL.Path]
	s.mu.Unlock()
	if !found {
		s.tofu.ServeHTTP(w, r)
		return
	}
	kinds := map[string]string{".json": "application/json", ".zip": "application/zip"}
	w.Header().Set("Content-Type", kinds[path.Ext(r.URL.Path)])
	w.Header().Set("Content-Length", strconv.Itoa(len(content)))
	_, _ = w.Write(content)
}
