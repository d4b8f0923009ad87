-- Returns how the store differs from the caller's copy of its records, and every wake-up, as rows of three:
--   'changed', key, value
--   'deleted', key, ''
--   'wake QUEUE', key, microseconds until it is due
-- ARGV holds two prefixes, the lengths of two lists, and the lists: names of queues, then keys with their versions.
local index, queueNames = KEYS[1], KEYS[2]
local recordPrefix, queuePrefix, queueCount, copiedCount = unpack(ARGV, 1, 4)

local rows = {}
local function addRow(kind, key, data)
  table.insert(rows, kind)
  table.insert(rows, key)
  table.insert(rows, data)
end

local queues, copied, position = {}, {}, 5
for _ = 1, tonumber(queueCount) do
  queues[ARGV[position]] = true
  position = position + 1
end
for _ = 1, tonumber(copiedCount) do
  copied[ARGV[position]] = ARGV[position + 1]
  position = position + 2
end

for _, key in ipairs(redis.call('ZRANGE', index, 0, -1)) do
  local version = redis.call('HGET', recordPrefix .. key, 'version')
  if version then
    if version ~= copied[key] then
      addRow('changed', key, redis.call('HGET', recordPrefix .. key, 'value'))
    end
    copied[key] = nil
  end
end
for key in pairs(copied) do
  addRow('deleted', key, '')
end

for _, name in ipairs(redis.call('ZRANGE', queueNames, 0, -1)) do
  queues[name] = true
end
for name in pairs(queues) do
  local due = redis.call('ZRANGE', queuePrefix .. name .. ':due', 0, -1, 'WITHSCORES')
  for i = 1, #due, 2 do
    addRow('wake ' .. name, due[i], digits(due[i + 1] - now))
  end
  -- A claimed key is due at once. If it is also woken, the earlier time stands when the backup is restored.
  for _, key in ipairs(redis.call('ZRANGE', queuePrefix .. name .. ':leases', 0, -1)) do
    addRow('wake ' .. name, key, '0')
  end
end
return rows
