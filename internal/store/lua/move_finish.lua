-- Opens Redis to everyone, if it has every record. A restart or a failover may have lost some.
local index, records = KEYS[1], tonumber(ARGV[1])

local found = redis.call('ZCARD', index)
if found ~= records then
  return redis.error_reply('ERR Redis has ' .. found .. ' records, and the embedded store has ' .. records)
end
saveHeartbeat()
redis.call('HSET', moveKey, 'finished', moveID)
redis.call('HDEL', moveKey, 'unfinished')
return {digits(replicas)}
