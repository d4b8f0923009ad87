package engine

import (
	"archive/zip"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const (
	// blankCode is the placeholder that an exit code is later written over.
	blankCode = "    "
	// minReserve is the smallest reserve. A disk with less free space than this counts as full.
	minReserve = 1 << 20
	maxReserve = 64 << 20
)

// prepareRunFolder creates, before an apply starts, every file that is needed to record its end. It also reserves disk
// space for the log and for an errored state.
func (s *Session) prepareRunFolder(dir, planFile string) error {
	limits := s.engines.opts.Limits
	deadline := time.Now().Add(limits.ApplyTime)
	encoded, err := json.Marshal(applyLimits{Deadline: deadline, LogSize: int64(limits.LogSize), Grace: limits.Grace})
	files := map[string]string{
		limitsFile: string(encoded), exitFile: blankCode, wrappedExit: blankCode, engineLock: "", wrappedLock: "",
	}
	for name, content := range files {
		if err == nil {
			err = os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600)
		}
	}
	if err == nil {
		err = reserve(dir, min(minReserve+2*unpackedSize(planFile), maxReserve))
	}
	if err != nil {
		releaseReserve(dir)
		return fmt.Errorf("reserve disk space for the apply's outcome: %w", err)
	}
	return nil
}

// unpackedSize returns the uncompressed size of a saved plan, which includes two copies of the state.
func unpackedSize(planFile string) (size int64) {
	archive, err := zip.OpenReader(planFile)
	if err != nil {
		return minReserve // It is encrypted.
	}
	defer func() { _ = archive.Close() }()
	for _, file := range archive.File {
		size += int64(min(file.UncompressedSize64, maxReserve))
	}
	return size
}

// reserve writes the reserve file. It writes random data, because zeros take no space on a compressing file system.
func reserve(dir string, size int64) error {
	file, err := os.OpenFile(filepath.Join(dir, reserveFile), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = io.CopyN(file, rand.Reader, size)
	return errors.Join(err, file.Close())
}

// releaseReserve removes the reserve file, and reports whether it existed.
func releaseReserve(dir string) bool { return os.Remove(filepath.Join(dir, reserveFile)) == nil }

func releaseIfFull(dir string) {
	var disk syscall.Statfs_t
	if syscall.Statfs(dir, &disk) == nil && disk.Blocks > 0 && disk.Bavail*uint64(disk.Bsize) < minReserve {
		releaseReserve(dir)
	}
}

// retryIfDiskFull calls write. If the disk is full, it releases the reserve and calls write again.
func retryIfDiskFull(dir string, write func() error) error {
	err := write()
	if (errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)) && releaseReserve(dir) {
		return write()
	}
	return err
}

// writeCode writes an exit code over its placeholder, which needs no more disk space.
func writeCode(path string, code int) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(file, "%-*d", len(blankCode), code)
	return errors.Join(err, file.Sync(), file.Close())
}

// readCode reads an exit code. written is false if the file is missing or still has the placeholder.
func readCode(path string) (code int, written bool, err error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, false, nil
	} else if err != nil {
		return 0, false, err
	}
	defer func() { _ = file.Close() }()
	text, err := io.ReadAll(io.LimitReader(file, int64(len(blankCode))))
	code, blank := strconv.Atoi(strings.TrimSpace(string(text)))
	return code, blank == nil, err
}
