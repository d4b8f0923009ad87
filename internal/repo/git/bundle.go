package git

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
)

// Pack returns a gzipped tar of the files and links at paths, which start from dir. It works in memory, so the
// caller must limit their size.
func Pack(dir string, paths []string) ([]byte, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer func() { _ = root.Close() }()
	var data bytes.Buffer
	compressed := gzip.NewWriter(&data)
	archive := tar.NewWriter(compressed)
	for _, name := range slices.Compact(slices.Sorted(slices.Values(paths))) {
		header, err := describe(root, path.Clean(name))
		if err != nil {
			return nil, fmt.Errorf("pack %s: %w", name, err)
		}
		if err := pack(archive, root, header); err != nil {
			return nil, fmt.Errorf("pack %s: %w", name, err)
		}
	}
	err = errors.Join(archive.Close(), compressed.Close())
	return data.Bytes(), err
}

func describe(root *os.Root, name string) (*tar.Header, error) {
	info, err := root.Lstat(name)
	switch {
	case err != nil:
		return nil, err
	case info.Mode().IsRegular():
		return &tar.Header{Typeflag: tar.TypeReg, Name: name, Mode: int64(info.Mode().Perm()), Size: info.Size()}, nil
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := root.Readlink(name)
		return &tar.Header{Typeflag: tar.TypeSymlink, Name: name, Linkname: target}, err
	default:
		return nil, errors.New("it is neither a file nor a link")
	}
}

func pack(archive *tar.Writer, root *os.Root, header *tar.Header) error {
	if err := archive.WriteHeader(header); err != nil || header.Typeflag != tar.TypeReg {
		return err
	}
	return copyRegular(archive, root, header.Name, header.Size)
}

// Unpack writes a bundle over what is in dir, and never outside it.
func Unpack(data []byte, dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	compressed, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return fmt.Errorf("read the bundle: %w", err)
	}
	archive := tar.NewReader(compressed)
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			// The checksum is verified at the end of the stream.
			if _, err = io.Copy(io.Discard, compressed); err == nil {
				return nil
			}
		}
		if err != nil {
			return fmt.Errorf("read the bundle: %w", err)
		}
		if err := unpack(root, header, archive); err != nil {
			return fmt.Errorf("unpack %s: %w", header.Name, err)
		}
	}
}

func unpack(root *os.Root, header *tar.Header, content io.Reader) error {
	name := header.Name
	if !filepath.IsLocal(name) || header.Typeflag != tar.TypeReg && header.Typeflag != tar.TypeSymlink {
		return errors.New("it is not a file or a link inside the checkout")
	}
	if err := root.MkdirAll(path.Dir(name), 0o755); err != nil {
		return err
	}
	if err := root.RemoveAll(name); err != nil {
		return err
	}
	if header.Typeflag == tar.TypeSymlink {
		return root.Symlink(header.Linkname, name)
	}
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Chmod(header.FileInfo().Mode().Perm()), file.Close())
}
