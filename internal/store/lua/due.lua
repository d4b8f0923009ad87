-- Returns the keys that can be claimed now: those whose lease ran out, and then the woken ones, longest due first.
local due, leases = unpack(KEYS)

saveHeartbeatIfNeeded()
local keys = redis.call('ZRANGEBYSCORE', leases, '-inf', digits(leaseNow))
for _, key in ipairs(redis.call('ZRANGEBYSCORE', due, '-inf', digits(now))) do
  if not redis.call('ZSCORE', leases, key) then
    table.insert(keys, key)
  end
end
return keys
