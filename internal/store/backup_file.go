package store

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"
)

// A backup is a line of backupMagic and backupFormat, then gzipped JSON with an
// entry a line, then the SHA-256 of both.
const (
	backupMagic  = "planwarden backup "
	backupFormat = 1
)

// ErrNotBackup means that a file does not even start like a backup.
var ErrNotBackup = errors.New("this is not a file that `planwarden backup` wrote")

var errDamaged = errors.New("the backup is damaged or cut short: take another copy, or an older backup")

// writeBackup writes a backup file with the contents that a store had at the time taken.
func writeBackup(w io.Writer, taken time.Time, contents entries) error {
	sum := sha256.New()
	summed := io.MultiWriter(w, sum)
	if _, err := fmt.Fprintf(summed, "%s%d\n", backupMagic, backupFormat); err != nil {
		return err
	}
	packed := gzip.NewWriter(summed)
	lines := json.NewEncoder(packed)
	if err := lines.Encode(entry{Taken: taken.UTC()}); err != nil {
		return err
	}
	err := contents(func(e entry) error { return lines.Encode(e) })
	if err := errors.Join(err, packed.Close()); err != nil {
		return err
	}
	_, err = w.Write(sum.Sum(nil))
	return err
}

// CheckBackup returns nil if file is a whole backup that this build can restore.
func CheckBackup(file *os.File) error {
	_, err := backupBody(file)
	return err
}

// readBackup checks a backup file. Its contents can be read once.
func readBackup(file *os.File) (taken time.Time, contents entries, err error) {
	body, err := backupBody(file)
	if err != nil {
		return time.Time{}, nil, err
	}
	unpacked, err := gzip.NewReader(body)
	if err != nil {
		return time.Time{}, nil, fmt.Errorf("read the backup: %w", err)
	}
	lines := json.NewDecoder(unpacked)
	var header entry
	if err := lines.Decode(&header); err != nil {
		return time.Time{}, nil, fmt.Errorf("read the backup: %w", err)
	}
	return header.Taken, decodeEntries(lines), nil
}

func decodeEntries(lines *json.Decoder) entries {
	return func(visit func(entry) error) error {
		for {
			var e entry
			err := lines.Decode(&e)
			if errors.Is(err, io.EOF) {
				return nil
			}
			if err != nil {
				return err
			}
			if err := visit(e); err != nil {
				return err
			}
		}
	}
}

// backupBody checks a backup's first line and its checksum, and returns what lies between.
func backupBody(file *os.File) (io.Reader, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	// A line that cannot be read to its end fails the check.
	line, _ := bufio.NewReader(io.NewSectionReader(file, 0, 64)).ReadString('\n')
	if err := checkFirstLine(line); err != nil {
		return nil, err
	}
	start := int64(len(line))
	end := info.Size() - sha256.Size
	if end <= start {
		return nil, errDamaged
	}
	sum := sha256.New()
	if _, err := io.Copy(sum, io.NewSectionReader(file, 0, end)); err != nil {
		return nil, fmt.Errorf("read the backup: %w", err)
	}
	want := make([]byte, sha256.Size)
	if _, err := file.ReadAt(want, end); err != nil {
		return nil, fmt.Errorf("read the backup: %w", err)
	}
	if !bytes.Equal(sum.Sum(nil), want) {
		return nil, errDamaged
	}
	return io.NewSectionReader(file, start, end-start), nil
}

func checkFirstLine(line string) error {
	number, ours := strings.CutPrefix(line, backupMagic)
	format, err := strconv.Atoi(strings.TrimSpace(number))
	if !ours || err != nil {
		return ErrNotBackup
	}
	if format != backupFormat {
		return fmt.Errorf("the backup has format %d and this planwarden reads %d: "+
			"use the release that wrote it, or a newer one", format, backupFormat)
	}
	return nil
}
