local _, leases, tokens = unpack(KEYS)
local key, token, lease = unpack(ARGV)

if redis.call('HGET', tokens, key) ~= token then
  return 0
end
setLease(leases, key, lease)
return 1
