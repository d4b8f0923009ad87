package store

import (
	"fmt"
	"strings"
)

// remedies are chosen by a word in Redis's error.
var remedies = []struct{ word, remedy string }{
	{"WRONGPASS", "check the password in redis_url"},
	{"NOAUTH", "check the password in redis_url"},
	{"NOPERM", "give the user in redis_url the ACL rules of docs/operations.md"},
	{"ACL failure", "give the user in redis_url the ACL rules of docs/operations.md"},
	{"READONLY", "Redis is read-only: point redis_url at the primary, or at the sentinels"},
	{"OOM ", "Redis is out of memory: raise maxmemory"},
	{"MISCONF", "Redis cannot write to its disk: see its log"},
	{"NOREPLICAS", "Redis has fewer replicas than min-replicas-to-write: bring one back"},
	{"MOVING ", "let the instance that began the move finish it; to give the move up, empty this Redis database"},
	{"unknown command", "if this is a sentinel, add ?master_name=NAME to redis_url"},
	{"unknown authority", "set ca_file to the CA that signed Redis's certificate"},
	{"certificate required", "add client_cert and client_key to redis_url"},
}

// wrap adds the action, the address and any known remedy to an error. It returns nil for nil.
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
	return fmt.Errorf("%s in Redis at %s: %w", action, s.primary.addr(), err)
}
