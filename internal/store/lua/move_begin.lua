-- Reserves an empty Redis for the move moveID, or lets that move start over.
-- Answers 'copy', or 'finished' if that move is over, or 'occupied' if Redis has other records.
local index = KEYS[1]
local unfinished, finished = unpack(redis.call('HMGET', moveKey, 'unfinished', 'finished'))

if unfinished and unfinished ~= moveID then
  return redis.error_reply('MOVING another embedded store is only partly moved here')
end
if not unfinished and redis.call('ZCARD', index) > 0 then
  if finished ~= moveID then
    return {'0', 'occupied'}
  end
  -- This write makes the caller wait for the replicas before it renames the file.
  saveHeartbeat()
  return {digits(replicas), 'finished'}
end
saveHeartbeat()
redis.call('HSET', moveKey, 'unfinished', moveID)
return {digits(replicas), 'copy'}
