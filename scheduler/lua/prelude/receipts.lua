-- What makes a request safe to send twice, and safe from a failover. ARGV[1] and
-- ARGV[2] name its sender and number it.

--- Runs act unless this request has run before, and returns what it returned then.
--- A sender has one request out at a time, so one receipt for each is enough.
---@param act fun(): string|{err: string} an error must come before any write
---@return string|{err: string} reply
---@return boolean? replayed
local function once(act)
  local key = 'receipt:' .. ARGV[1]
  local number, reply = match(call('GET', key) or '0 ', '^(%d+) (.*)$')
  local replayed = number == ARGV[2]
  if replayed then
    proceedWhenFull()
  elseif number + 0 > ARGV[2] + 0 then
    return redis.error_reply('SUPERSEDED a later request has run')
  else
    reply = act()
    if type(reply) == 'table' then return reply end
    conclude()
  end
  -- Written on a replay too, so that a WAIT which follows has a write to wait for.
  call('SET', key, ARGV[2] .. ' ' .. reply, 'PX', '120000')
  return reply, replayed
end

--- A replica that has just left may have been promoted, and clients not told yet.
--- It counts for 3 s more, so that nothing is acknowledged on a primary that is about to be wiped.
---@return integer
local function countReplicas()
  local online, info = 0, redis.pcall('INFO', 'replication')
  if type(info) ~= 'string' then return 0 end
  for _ in gmatch(info, 'state=online') do online = online + 1 end
  local noted = call('HGET', 'meta', 'replicas')
  if not noted and online == 0 then return 0 end
  local primary = match(info, 'master_replid:(%x+)') or ''
  local owner, before, missed = match(noted or '', '^(%x*) (%d+) (%d*)$')
  local replicas = online
  if owner == primary and before + 0 > online and (missed == '' or now - missed < 3000) then
    replicas, missed = before + 0, missed == '' and NOW or missed
  else
    missed = ''
  end
  local note = primary .. ' ' .. replicas .. ' ' .. missed
  if note ~= noted then call('HSET', 'meta', 'replicas', note) end
  return replicas
end

--- Runs once(), and adds how many replicas the sender should wait for.
---@param act fun(): string|{err: string}
---@return {[1]: string, [2]: integer}|{err: string}
local function durably(act)
  local reply = once(act)
  if type(reply) == 'table' then return reply end
  return { reply, countReplicas() }
end
