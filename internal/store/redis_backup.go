package store

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

// backupPage is how many records a backup reads in one call. Redis serves nobody else meanwhile.
const backupPage = 100

// redisSnapshot is what a Redis held at one moment.
type redisSnapshot struct {
	records map[string]Record
	wakes   []entry
}

// backup copies the records page by page, and then fetches in one atomic step
// whatever changed meanwhile, along with the wake-ups.
func (s *redisStore) backup(ctx context.Context, w io.Writer) error {
	records, err := s.readAll(ctx)
	if err != nil {
		return err
	}
	taken := time.Now()
	snapshot, err := s.catchUp(ctx, records)
	if err != nil {
		return s.wrap("copy the store", err)
	}
	if err := writeBackup(w, taken, snapshot.contents); err != nil {
		return fmt.Errorf("write the backup: %w", err)
	}
	return nil
}

func (s *redisStore) readAll(ctx context.Context) (map[string]Record, error) {
	records := map[string]Record{}
	span := Span{Limit: backupPage}
	for {
		page, err := s.Page(ctx, span)
		if err != nil || len(page) == 0 {
			return records, err
		}
		for _, record := range page {
			records[record.Key] = record
		}
		span.After = page[len(page)-1].Key
	}
}

// catchUp brings records up to date, and adds the wake-ups of that same moment.
func (s *redisStore) catchUp(ctx context.Context, records map[string]Record) (redisSnapshot, error) {
	queues := unlistedQueues(records)
	args := []any{recordPrefix, queuePrefix, len(queues), len(records)}
	for _, name := range queues {
		args = append(args, name)
	}
	for key, record := range records {
		args = append(args, key, record.Version)
	}
	now := time.Now()
	fields, err := s.run(ctx, snapshotScript, []string{indexKey, queueNamesKey}, args...).StringSlice()
	if err != nil {
		return redisSnapshot{}, err
	}

	snapshot := redisSnapshot{records: records}
	for row := range slices.Chunk(fields, 3) {
		switch kind, key, data := row[0], row[1], row[2]; kind {
		case "changed":
			records[key] = Record{Key: key, Value: []byte(data)}
		case "deleted":
			delete(records, key)
		default:
			micros, err := strconv.ParseInt(data, 10, 64)
			if err != nil {
				return redisSnapshot{}, fmt.Errorf("the wake-up of %s has no valid time: %w", key, err)
			}
			due := now.Add(time.Duration(micros) * time.Microsecond).UTC()
			queue := strings.TrimPrefix(kind, "wake ")
			snapshot.wakes = append(snapshot.wakes, entry{Queue: queue, Key: []byte(key), Due: due})
		}
	}
	return snapshot, nil
}

func (s redisSnapshot) contents(visit func(entry) error) error {
	for _, key := range slices.Sorted(maps.Keys(s.records)) {
		if err := visit(entry{Key: []byte(key), Value: s.records[key].Value}); err != nil {
			return err
		}
	}
	for _, wake := range s.wakes {
		if err := visit(wake); err != nil {
			return err
		}
	}
	return nil
}

// unlistedQueues names the queues of the first release, which did not list them
// under queueNamesKey. SCAN would find them, but the documented ACL forbids it.
func unlistedQueues(records map[string]Record) []string {
	names := []string{
		"requests", "plans", "runs", "effects", "tickets", "drift-checks", "drift-reports", "sweeps", "expiry",
	}
	// It also had a queue for each data folder in which a run had started.
	for key, record := range records {
		if !strings.HasPrefix(key, "run/") {
			continue
		}
		var run struct{ Record struct{ Host string } }
		if json.Unmarshal(record.Value, &run) == nil && run.Record.Host != "" {
			names = append(names, "orphans-"+run.Record.Host)
		}
	}
	return sortedSet(names)
}
