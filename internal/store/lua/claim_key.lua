-- Claims one key, if it is still due and nobody else has it.
local due, leases, tokens = unpack(KEYS)
local token, lease, key = unpack(ARGV)

saveHeartbeatIfNeeded()
local wake, leaseEnd = redis.call('ZSCORE', due, key), redis.call('ZSCORE', leases, key)
local woken = wake and tonumber(wake) <= now
if leaseEnd and tonumber(leaseEnd) > leaseNow or not leaseEnd and not woken then
  return false
end

setLease(leases, key, lease)
redis.call('HSET', tokens, key, token)
if woken then
  redis.call('ZREM', due, key)
end
return {digits(replicas), key}
