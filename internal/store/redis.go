package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"
)

type redisStore struct {
	primary *primary
	// failoverTime is how long a missing replica is still waited for.
	failoverTime time.Duration
	// writers is a semaphore. It keeps writes that wait for replicas from taking every connection.
	writers  chan struct{}
	eviction *evictionGuard
	// moveID is set only in the copy of this struct through which MoveToRedis writes.
	moveID string
}

// OpenRedis returns a store in the Redis at url, which need not be up. TLS
// trusts the system's certificate authorities and those in caFiles.
//
// A Redis that demands no login, or that evicts keys, gives an UnsafeError.
// No call is sent twice. After an error other than ErrConflict, a commit may or
// may not have been made, and the caller reads again to know.
func OpenRedis(url string, caFiles ...string) (Store, error) {
	s, err := openRedis(url, caFiles)
	if err != nil {
		return nil, err
	}
	return s, nil
}

func openRedis(url string, caFiles []string) (*redisStore, error) {
	address, err := parseAddress(url, caFiles)
	if err != nil {
		return nil, err
	}
	s := &redisStore{
		primary:  findPrimary(address),
		eviction: &evictionGuard{},
		writers:  make(chan struct{}, max(1, address.options.PoolSize/2)),
	}
	if address.masterName != "" {
		s.failoverTime = sentinelFailoverTime
	}
	return s, nil
}

func (s *redisStore) Get(ctx context.Context, key string) (Record, error) {
	records, err := s.read(ctx, []string{key})
	if err != nil {
		return Record{}, s.wrap("read "+key, err)
	}
	return records[0], nil
}

func (s *redisStore) GetMany(ctx context.Context, keys []string) ([]Record, error) {
	if len(keys) == 0 {
		return nil, ctx.Err()
	}
	records, err := s.read(ctx, keys)
	return records, s.wrap("read records", err)
}

func (s *redisStore) read(ctx context.Context, keys []string) ([]Record, error) {
	names := make([]string, len(keys))
	for i, key := range keys {
		names[i] = recordPrefix + key
	}
	fields, err := s.run(ctx, getScript, names).StringSlice()
	if err != nil {
		return nil, err
	}
	records := make([]Record, len(keys))
	for i, key := range keys {
		records[i], err = redisRecord(key, fields[2*i], fields[2*i+1])
		if err != nil {
			return nil, err
		}
	}
	return records, nil
}

func (s *redisStore) List(ctx context.Context, prefix string) ([]Record, error) {
	return s.Page(ctx, Span{Prefix: prefix})
}

func (s *redisStore) Page(ctx context.Context, span Span) ([]Record, error) {
	command := "ZRANGEBYLEX"
	from, to := "["+span.Prefix, lexicalEnd(span.Prefix)
	if span.Backward {
		command = "ZREVRANGEBYLEX"
		from, to = to, from
	}
	if span.continues() {
		from = "(" + span.After
	}
	limit := cmp.Or(span.Limit, -1)
	fields, err := s.run(ctx, listScript, []string{indexKey}, recordPrefix, command, from, to, limit).StringSlice()
	if err != nil {
		return nil, s.wrap("list "+span.Prefix, err)
	}
	var records []Record
	for row := range slices.Chunk(fields, 3) {
		record, err := redisRecord(row[0], row[1], row[2])
		if err != nil {
			return nil, s.wrap("list "+span.Prefix, err)
		}
		records = append(records, record)
	}
	return records, nil
}

func (s *redisStore) Commit(ctx context.Context, change Change) error {
	if err := checkNames(change); err != nil {
		return err
	}
	// A counter would give a version out again after a failover, or a restore, that lost its last steps.
	version := 1 + rand.Int64N(math.MaxInt64)
	args := []any{recordPrefix, version, len(change.Expect), len(change.Delete), len(change.Put), len(change.Wake)}
	for key, expected := range change.Expect {
		args = append(args, key, expected)
	}
	for _, key := range change.Delete {
		args = append(args, key)
	}
	for key, value := range change.Put {
		args = append(args, key, value)
	}
	for _, wake := range change.Wake {
		args = append(args, wake.Queue, queueKeys(wake.Queue)[0], wake.Key, delay(wake.At))
	}
	_, err := s.write(ctx, commitScript, []string{indexKey, queueNamesKey}, args...)
	if errors.Is(err, redis.Nil) {
		return ErrConflict
	}
	return s.wrap("commit", err)
}

func (s *redisStore) Ping(ctx context.Context) error {
	_, err := s.write(ctx, pingScript, nil)
	return s.wrap("write a probe", err)
}

func (s *redisStore) Close() error { return s.primary.close() }

func redisRecord(key, version, value string) (Record, error) {
	number, err := strconv.ParseInt(version, 10, 64)
	if err != nil {
		return Record{}, fmt.Errorf("the record %s has no valid version: %w", key, err)
	}
	if number == 0 {
		return Record{Key: key}, nil
	}
	return Record{Key: key, Version: number, Value: []byte(value)}, nil
}

// lexicalEnd is the ZRANGEBYLEX bound just past every key that starts with prefix.
func lexicalEnd(prefix string) string {
	if end := pastPrefix(prefix); end != "" {
		return "(" + end
	}
	return "+"
}
