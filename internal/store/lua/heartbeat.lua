-- Goes before the scripts that write or that look at leases. From the last heartbeat, it works out
--   replicas: how many of Redis's replicas must confirm a write, and
--   leaseNow: the time on the lease clock, which runs only while Redis takes writes.

-- Polling saves a heartbeat at most this often.
local heartbeatInterval = 150000
-- A running service calls more often than this, so a longer silence is an outage.
local longestSilence = 300000
-- After a restart or a failover, the lease clock is paused while everyone finds Redis again.
local reconnectTime = 5000000

local info = redis.pcall('INFO', 'replication')
if type(info) ~= 'string' then
  -- Under Sentinel, a write is not safe without knowing the replicas.
  if failoverTime > 0 then
    return info
  end
  info = ''
end
local serverID = string.match(info, 'master_replid:(%x+)') or ''
local liveReplicas = 0
for lag in string.gmatch(info, 'state=online,offset=%d+,lag=(%d+)') do
  -- Replicas report once a second.
  if tonumber(lag) <= 2 then
    liveReplicas = liveReplicas + 1
  end
end

local fields = redis.call('HMGET', heartbeatKey, 'server', 'at', 'clock', 'horizon', 'replicas', 'missed', 'still')
local last = {
  serverID = fields[1],
  at = tonumber(fields[2]) or now,
  leaseNow = tonumber(fields[3]) or now,
  latestLeaseEnd = tonumber(fields[4]) or 0,
  replicas = tonumber(fields[5]) or 0,
  replicaMissingSince = tonumber(fields[6]) or 0,
  pausedUntil = tonumber(fields[7]) or 0,
}
local latestLeaseEnd = last.latestLeaseEnd
local replicas = last.replicas
local replicaMissingSince = last.replicaMissingSince
local pausedUntil = last.pausedUntil

-- A replica that goes missing may have been promoted, and then all that is
-- written here is lost. So it counts for as long as a failover takes.
if serverID ~= last.serverID then
  replicas = liveReplicas
  replicaMissingSince = 0
  if last.serverID then
    pausedUntil = now + reconnectTime
  end
elseif liveReplicas < replicas and replicaMissingSince == 0 then
  replicaMissingSince = now
end
if liveReplicas >= replicas or now - replicaMissingSince >= failoverTime then
  replicas = liveReplicas
  replicaMissingSince = 0
end

local leaseNow = last.leaseNow
if replicaMissingSince == 0 and now >= pausedUntil then
  leaseNow = leaseNow + math.max(0, math.min(now - last.at, longestSilence))
end

-- Call this before any other write. A Redis that is out of memory refuses it, and so the whole script.
local function saveHeartbeat()
  redis.call('HSET', heartbeatKey,
    'server', serverID,
    'at', digits(now),
    'clock', digits(leaseNow),
    'horizon', digits(latestLeaseEnd),
    'replicas', replicas,
    'missed', digits(replicaMissingSince),
    'still', digits(pausedUntil))
end

-- Once every lease has ended, the lease clock need not run, so an idle service writes nothing.
local function saveHeartbeatIfNeeded()
  local changed = serverID ~= last.serverID
    or replicas ~= last.replicas
    or replicaMissingSince ~= last.replicaMissingSince
  local leaseIsRunning = last.leaseNow <= latestLeaseEnd
  if changed or leaseIsRunning and math.abs(now - last.at) >= heartbeatInterval then
    saveHeartbeat()
  end
end

local function setLease(leases, key, duration)
  local leaseEnd = leaseNow + duration
  latestLeaseEnd = math.max(latestLeaseEnd, leaseEnd)
  saveHeartbeat()
  redis.call('ZADD', leases, digits(leaseEnd), key)
end

