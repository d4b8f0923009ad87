-- Returns the version and the value of each record in KEYS. One that is absent has version 0.
local found = {}
for _, key in ipairs(KEYS) do
  local record = redis.call('HMGET', key, 'version', 'value')
  table.insert(found, record[1] or '0')
  table.insert(found, record[2] or '')
end
return found
