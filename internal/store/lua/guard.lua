-- While an embedded store is being moved here, only that move may read or write.
-- The caller's moveID is empty unless it is making a move.
local unfinished = redis.call('HGET', moveKey, 'unfinished') or ''
if unfinished ~= moveID then
  if unfinished == '' then
    return redis.error_reply('ERR the move was ended by someone else')
  end
  return redis.error_reply('MOVING an embedded store is only partly moved here')
end

