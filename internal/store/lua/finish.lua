-- Ends a claim. Answers 0 if another worker has the key.
local due, leases, tokens = unpack(KEYS)
local key, token, again = unpack(ARGV)

if redis.call('HGET', tokens, key) ~= token then
  return 0
end
if again ~= '' then
  wake(due, key, again)
end
redis.call('ZREM', leases, key)
redis.call('HDEL', tokens, key)
return 1
