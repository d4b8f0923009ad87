package store

import (
	"cmp"
	"context"
	"crypto/rand"
	"embed"
	"errors"
	"fmt"
	"math"
	random "math/rand/v2"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

// The layout in Redis. A queue Q is three keys: see queueKeys.
const (
	recordPrefix  = "planwarden:record:" // + key: a hash of version and value
	indexKey      = "planwarden:index"   // every record's key, in lexical order
	pulseKey      = "planwarden:pulse"   // see lua/pulse.lua
	queueNamesKey = "planwarden:queues"  // the name of every queue that has had a wake-up
	queuePrefix   = "planwarden:queue:"
)

var (
	//go:embed lua
	luaFiles embed.FS

	getScript      = script("get")
	snapshotScript = script("clock", "snapshot")
	listScript     = script("list")
	commitScript   = script("clock", "pulse", "commit")
	claimScript    = script("clock", "pulse", "claim")
	extendScript   = script("clock", "pulse", "extend")
	finishScript   = script("clock", "finish")
	waitingScript  = script("clock", "pulse", "waiting")
	pingScript     = script("clock", "pulse", "ping")
)

func script(parts ...string) *redis.Script {
	var source []byte
	for _, name := range parts {
		part, err := luaFiles.ReadFile("lua/" + name + ".lua")
		if err != nil {
			panic(err)
		}
		source = append(source, part...)
	}
	return redis.NewScript(string(source))
}

type redisStore struct {
	primary *primary
	// failover is how long a missing replica is still waited for.
	failover time.Duration
	// writers keeps those who wait for replicas from taking every connection.
	writers chan struct{}
}

// OpenRedis returns a store in the Redis at url, which need not be up. TLS
// trusts the system's authorities and those in caFiles.
//
// No call is sent twice. After an error other than ErrConflict, a commit may or
// may not have been made, and the caller reads again to know.
func OpenRedis(url string, caFiles ...string) (Store, error) { return openRedis(url, caFiles) }

func openRedis(url string, caFiles []string) (*redisStore, error) {
	at, err := parseAddress(url, caFiles)
	if err != nil {
		return nil, err
	}
	s := &redisStore{primary: findPrimary(at), writers: make(chan struct{}, max(1, at.options.PoolSize/2))}
	if at.masterName != "" {
		s.failover = failoverTime
	}
	return s, nil
}

func (s *redisStore) Get(ctx context.Context, key string) (Record, error) {
	client, err := s.primary.client(ctx)
	if err != nil {
		return Record{}, s.wrap("read "+key, err)
	}
	fields, err := client.HGetAll(ctx, recordPrefix+key).Result()
	if err != nil {
		return Record{}, s.wrap("read "+key, err)
	}
	if len(fields) == 0 {
		return Record{Key: key}, nil
	}
	return redisRecord(key, fields["version"], fields["value"])
}

func (s *redisStore) GetMany(ctx context.Context, keys []string) ([]Record, error) {
	if len(keys) == 0 {
		return nil, ctx.Err()
	}
	const action = "read records"
	client, err := s.primary.client(ctx)
	if err != nil {
		return nil, s.wrap(action, err)
	}
	names := make([]string, len(keys))
	for i, key := range keys {
		names[i] = recordPrefix + key
	}
	fields, err := getScript.Run(ctx, client, names).StringSlice()
	if err != nil {
		return nil, s.wrap(action, err)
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
	command, from, to := "ZRANGEBYLEX", "["+span.Prefix, lexicalEnd(span.Prefix)
	if span.Backward {
		command, from, to = "ZREVRANGEBYLEX", to, from
	}
	if span.After != "" && strings.HasPrefix(span.After, span.Prefix) {
		from = "(" + span.After
	}
	fields, err := s.run(ctx, listScript, []string{indexKey}, recordPrefix, command, from, to, cmp.Or(span.Limit, -1)).StringSlice()
	if err != nil {
		return nil, s.wrap("list "+span.Prefix, err)
	}
	var records []Record
	for ; len(fields) >= 3; fields = fields[3:] {
		record, err := redisRecord(fields[0], fields[1], fields[2])
		if err != nil {
			return nil, err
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
	version := 1 + random.Int64N(math.MaxInt64)
	args := []any{recordPrefix, version, len(change.Expect), len(change.Delete), len(change.Put), len(change.Wake)}
	for key, version := range change.Expect {
		args = append(args, key, version)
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

func (s *redisStore) Claim(ctx context.Context, queue string, lease time.Duration) (Claim, bool, error) {
	token := rand.Text()
	keys, err := s.write(ctx, claimScript, queueKeys(queue), token, lease.Microseconds())
	if errors.Is(err, redis.Nil) {
		return Claim{}, false, nil
	} else if err != nil {
		return Claim{}, false, s.wrap("claim from "+queue, err)
	}
	return Claim{Queue: queue, Key: keys[0], Token: token}, true, nil
}

func (s *redisStore) Extend(ctx context.Context, claim Claim, lease time.Duration) error {
	return s.changeClaimed(ctx, "extend", extendScript, claim, lease.Microseconds())
}

func (s *redisStore) Finish(ctx context.Context, claim Claim, again time.Time) error {
	if again.IsZero() {
		return s.changeClaimed(ctx, "finish", finishScript, claim, "")
	}
	return s.changeClaimed(ctx, "finish", finishScript, claim, delay(again))
}

// changeClaimed waits for no replica: if the change is lost, the key only has one more turn.
func (s *redisStore) changeClaimed(ctx context.Context, verb string, script *redis.Script, claim Claim, arg any) error {
	held, err := s.run(ctx, script, queueKeys(claim.Queue), claim.Key, claim.Token, arg).Bool()
	if err == nil && !held {
		return ErrClaimLost
	}
	return s.wrap(verb+" the claim on "+claim.Key, err)
}

func (s *redisStore) Waiting(ctx context.Context, queue string) ([]string, error) {
	keys, err := s.run(ctx, waitingScript, queueKeys(queue)).StringSlice()
	return sortedSet(keys), s.wrap("list the queue "+queue, err)
}

func (s *redisStore) Ping(ctx context.Context) error {
	_, err := s.write(ctx, pingScript, nil)
	return s.wrap("write a probe", err)
}

func (s *redisStore) Close() error { return s.primary.close() }

func (s *redisStore) run(ctx context.Context, script *redis.Script, keys []string, args ...any) *redis.Cmd {
	client, err := s.primary.client(ctx)
	if err != nil {
		return redis.NewCmdResult(nil, err)
	}
	return s.runOn(ctx, client, script, keys, args...)
}

// runOn adds the key and the argument that lua/pulse.lua takes.
func (s *redisStore) runOn(ctx context.Context, on redis.Scripter, script *redis.Script, keys []string, args ...any) *redis.Cmd {
	return script.Run(ctx, on, append(keys, pulseKey), append(args, s.failover.Microseconds())...)
}

// remedies go by a word in Redis's error.
var remedies = []struct{ word, remedy string }{
	{"WRONGPASS", "check the password in redis_url"},
	{"NOAUTH", "check the password in redis_url"},
	{"NOPERM", "give the user in redis_url the ACL rules of docs/operations.md"},
	{"ACL failure", "give the user in redis_url the ACL rules of docs/operations.md"},
	{"READONLY", "Redis is read-only: point redis_url at the primary, or at the sentinels"},
	{"OOM ", "Redis is out of memory: raise maxmemory"},
	{"MISCONF", "Redis cannot write to its disk: see its log"},
	{"NOREPLICAS", "Redis has fewer replicas than min-replicas-to-write: bring one back"},
	{"unknown command", "if this is a sentinel, add ?master_name=NAME to redis_url"},
	{"unknown authority", "name the certificate's authority as ca_file"},
	{"certificate required", "add client_cert and client_key to redis_url"},
}

func (s *redisStore) wrap(action string, err error) error {
	if err == nil {
		return nil
	}
	for _, known := range remedies {
		if strings.Contains(err.Error(), known.word) {
			err = fmt.Errorf("%w (%s)", err, known.remedy)
			break
		}
	}
	return fmt.Errorf("%s in Redis at %s: %w", action, s.primary.address(), err)
}

func redisRecord(key, version, value string) (Record, error) {
	number, err := strconv.ParseInt(version, 10, 64)
	if err != nil {
		return Record{}, fmt.Errorf("the record %s in Redis has no valid version: %w", key, err)
	}
	if number == 0 {
		return Record{Key: key}, nil
	}
	return Record{Key: key, Version: number, Value: []byte(value)}, nil
}

// queueKeys names a queue's wake-up times, lease ends and claim tokens.
func queueKeys(queue string) []string {
	base := queuePrefix + queue
	return []string{base + ":due", base + ":leases", base + ":tokens"}
}

// delay gives a time as microseconds from now, so that our clock need not agree with Redis's.
func delay(at time.Time) int64 {
	if at.IsZero() {
		return 0
	}
	return time.Until(at).Microseconds()
}

// lexicalEnd is the ZRANGEBYLEX bound just past every key that starts with prefix.
func lexicalEnd(prefix string) string {
	if end := pastPrefix(prefix); end != "" {
		return "(" + end
	}
	return "+"
}
