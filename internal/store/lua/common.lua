-- Goes before every other script. It takes what redisStore.runOn appends to KEYS and ARGV.
local moveKey = table.remove(KEYS)
local heartbeatKey = table.remove(KEYS)
local moveID = table.remove(ARGV)
local failoverTime = tonumber(table.remove(ARGV))

-- Times are microseconds on Redis's own clock.
local time = redis.call('TIME')
local now = time[1] * 1000000 + time[2]

-- Lua would round a number this long when it prints it.
local function digits(number)
  return string.format('%.0f', number)
end

-- Makes a key due after a delay, unless it is due sooner.
local function wake(due, key, delay)
  local at = now + delay
  local current = redis.call('ZSCORE', due, key)
  if not current or at < tonumber(current) then
    redis.call('ZADD', due, digits(at), key)
  end
end

