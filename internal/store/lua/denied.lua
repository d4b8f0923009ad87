-- Returns those of the commands in ARGV that the user may not run on our keys.
local key = KEYS[1]
local arguments = {
  eval = {'', 0}, evalsha = {'', 0}, select = {0}, time = {}, info = {}, wait = {0, 0},
  del = {key}, zcard = {key},
  hdel = {key, 0}, hget = {key, 0}, hmget = {key, 0}, zrem = {key, 0}, zscore = {key, 0},
}

local denied = {}
for _, command in ipairs(redis.acl_check_cmd and ARGV or {}) do
  if not redis.acl_check_cmd(command, unpack(arguments[command] or {key, 0, 0})) then
    table.insert(denied, command)
  end
end
return denied
