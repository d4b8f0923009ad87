-- Claims the longest-due key: one that was woken, or one whose lease ran out.
local due, leases, tokens = unpack(KEYS)
local token, lease = unpack(ARGV)

saveHeartbeatIfNeeded()
local lapsed = redis.call('ZRANGEBYSCORE', leases, '-inf', digits(leaseNow), 'WITHSCORES', 'LIMIT', 0, 1)
local key, since = lapsed[1], now
if key then
  since = now - (leaseNow - lapsed[2])
end

-- Only claimed keys are passed over, so one more than their number is enough.
local limit = redis.call('ZCARD', leases) + 1
local woken = redis.call('ZRANGEBYSCORE', due, '-inf', digits(since), 'LIMIT', 0, limit)
for _, candidate in ipairs(woken) do
  local leaseEnd = redis.call('ZSCORE', leases, candidate)
  if not leaseEnd or tonumber(leaseEnd) <= leaseNow then
    key = candidate
    break
  end
end
if not key then
  return false
end

setLease(leases, key, lease)
redis.call('HSET', tokens, key, token)
-- A key whose lease ran out may have a wake-up that is not due yet.
if tonumber(redis.call('ZSCORE', due, key) or 0) <= now then
  redis.call('ZREM', due, key)
end
return {digits(replicas), key}
