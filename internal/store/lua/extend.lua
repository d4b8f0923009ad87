-- Renews a claim. Answers 0 if another worker has the key.
local _, leases, tokens = unpack(KEYS)
local key, token, lease = unpack(ARGV)

if redis.call('HGET', tokens, key) ~= token then
  return 0
end
setLease(leases, key, lease)
return 1
