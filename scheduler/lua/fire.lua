-- Turns ticks into jobs. Whichever worker moves a trigger's next tick on from
-- the one that it saw makes the jobs; the others find it moved, and do nothing.
--
-- Arguments: a count; then for each trigger its name, the tick seen ("now" or
-- "makeup" when fired by hand), the next tick, ticks missed, its overlap, and requests.
-- Reply: for each trigger a line of what each request came to: an id, or a reason.

---@class Firing
---@field name string
---@field seen string
---@field next string
---@field missed string
---@field overlap string
---@field requests Request[]

---@param firing Firing
---@param request Request
---@return string outcome
local function fireTick(firing, request)
  local trigger, fired, tick = 'trigger:' .. firing.name, 'fired:' .. firing.name, request.job.tick
  local byHand = firing.seen == 'now' or firing.seen == 'makeup'
  if firing.seen ~= 'now' and call('ZSCORE', fired, tick) then return 'repeat' end
  local state = call('HMGET', trigger, 'paused', 'job')
  local skipped = not byHand and (state[1] and 'paused' or firing.overlap == 'skip' and state[2] and 'overlap')
  skipped = skipped or (checkRequest(request.job) or checkRoom(request.job)) and 'full'
  if skipped then
    if not byHand then call('HINCRBY', trigger, 'skipped:' .. skipped, '1') end
    return skipped
  end
  local id = int(reserveIDs(1) + 1)
  call('HSET', trigger, 'job', id, 'tick', tick)
  call('HINCRBY', trigger, 'fired', '1')
  if firing.seen ~= 'now' then
    call('ZADD', fired, tick, tick)
    call('ZREMRANGEBYRANK', fired, '0', '-1001')
  end
  create(request, id, false)
  return id
end

---@param firing Firing
---@return string line
local function fire(firing)
  if call('HEXISTS', 'triggers', firing.name) == 0 then return '' end
  if match(firing.seen, '^%d') then
    local due = call('ZSCORE', 'ticks', firing.name)
    if not due or due + 0 ~= firing.seen + 0 then return '' end
    if firing.next == '' then put('ZREM', 'ticks', firing.name) else schedule('ticks', firing.next + 0, firing.name) end
    if firing.missed ~= '0' then
      local reason = call('HGET', 'trigger:' .. firing.name, 'paused') and 'paused' or 'missed'
      call('HINCRBY', 'trigger:' .. firing.name, 'skipped:' .. reason, firing.missed)
    end
  end
  local outcomes = {}
  for i, request in ipairs(firing.requests) do outcomes[i] = fireTick(firing, request) end
  return concat(outcomes, ' ')
end

return durably(function()
  local firings = {}
  for i = 1, take() + 0 do
    local firing = {}
    for _, field in ipairs({ 'name', 'seen', 'next', 'missed', 'overlap' }) do firing[field] = take() end
    firing.requests = takeRequests()
    firings[i] = firing
  end
  refuseWhenFull()
  if blobMissing then return blobMissing end
  local lines = {}
  for i, firing in ipairs(firings) do lines[i] = fire(firing) end
  return concat(lines, '\n')
end)
