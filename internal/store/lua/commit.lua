-- Checks every expected version, then writes. ARGV holds the records' prefix,
-- the new version, the lengths of the four lists, and the lists themselves.
local index, queueNames = KEYS[1], KEYS[2]
local prefix, version, expects, deletes, puts, wakes = unpack(ARGV, 1, 6)

local taken = 6
local function take()
  taken = taken + 1
  return ARGV[taken]
end

for _ = 1, tonumber(expects) do
  local key, expected = take(), take()
  if (redis.call('HGET', prefix .. key, 'version') or '0') ~= expected then
    return false
  end
end

saveHeartbeat()
for _ = 1, tonumber(deletes) do
  local key = take()
  redis.call('DEL', prefix .. key)
  redis.call('ZREM', index, key)
end
for _ = 1, tonumber(puts) do
  local key, value = take(), take()
  redis.call('HSET', prefix .. key, 'version', version, 'value', value)
  redis.call('ZADD', index, 0, key)
end
for _ = 1, tonumber(wakes) do
  local queue, due, key, delay = take(), take(), take(), take()
  redis.call('ZADD', queueNames, 0, queue)
  wake(due, key, delay)
end
return {digits(replicas)}
