package testbed

import (
	"archive/zip"
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"runtime"
	"testing"
)

// LocalProvider is the file name that LocalProviderZip has in a mirror.
const LocalProvider = "terraform-provider-local_2.9.0_" + runtime.GOOS + "_" + runtime.GOARCH + ".zip"

// LocalProviderZip returns the real provider of local_file, packed as a registry would serve it.
func LocalProviderZip(t testing.TB) []byte {
	t.Helper()
	program, err := os.ReadFile(Tool(t, "terraform-provider-local"))
	if err != nil {
		t.Fatal(err)
	}
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	header := &zip.FileHeader{Name: "terraform-provider-local_v2.9.0", Method: zip.Store}
	header.SetMode(fs.FileMode(0o755))
	file, err := archive.CreateHeader(header)
	if err == nil {
		_, err = io.Copy(file, bytes.NewReader(program))
	}
	if err = errors.Join(err, archive.Close()); err != nil {
		t.Fatal(err)
	}
	return packed.Bytes()
}
