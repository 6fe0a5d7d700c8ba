-- Whose turn it is. Ready jobs are in ready:<function>:<group>. A group with
-- work and room has a seat in groups:<function>, and a function with both has
-- one in rotation:<queue> and in rotation: (all queues). A seat's score is the
-- band of its best job, then its turn.

---@type table<string, number>
local lastTurns = {}

--- A member keeps its place unless it has had its turn or changed band.
---@param key string
---@param member string
---@param band number
---@param served boolean?
local function seat(key, member, band, served)
  if not served then
    local score = call('ZSCORE', key, member)
    if score and bandOf(score + 0) == band then return end
  end
  local low = int(band)
  local turn = lastTurns[key .. low]
  if not turn then
    turn = call('ZREVRANGEBYSCORE', key, '(' .. int(band + BAND), low, 'WITHSCORES', 'LIMIT', '0', '1')[2] or band
  end
  turn = turn + 1
  lastTurns[key .. low] = turn
  put('ZADD', key, int(turn), member)
end

---@type Function[]
local unsettled = {}
---@type table<string, boolean>
local stirredQueues = {}

--- Notes that a function's seat, and a group's if one is given, may be out of date.
---@param fn Function
---@param group string?
local function stir(fn, group)
  local stirred = fn.stirred
  if not stirred then
    stirred = {}
    fn.stirred = stirred
    unsettled[#unsettled + 1] = fn
  end
  if group and not stirred[group] then
    stirred[group] = true
    stirred[#stirred + 1] = group
  end
end

--- Locks that were on offer to a function which cannot run must pass it by.
---@param fn Function
local function reviewLocks(fn)
  if fn.reviewed or call('EXISTS', 'contested:' .. fn.name) == 0 then return end
  fn.reviewed = true
  if not call('ZSCORE', 'timers', 'contested\t' .. fn.name) then timer(now + 10, 'contested', fn.name) end
end

---@param fn Function
---@param group string
---@param served boolean?
local function seatGroup(fn, group, served)
  local _, score = first('ready:' .. fn.name .. ':' .. group)
  local room, reopens = 0, nil
  if score then room, reopens = groupRoom(fn, group) end
  if room > 0 then
    seat('groups:' .. fn.name, group, bandOf(score), served)
  else
    put('ZREM', 'groups:' .. fn.name, group)
  end
  if fn.groupConcurrency or fn.groupRate then
    local parked = score and room == 0
    put(parked and 'SADD' or 'SREM', 'parked:' .. fn.name, group)
    if parked then reviewLocks(fn) end
    if reopens then timer(reopens, 'seat', fn.name, group) end
  end
end

---@param fn Function
local function unseatFunction(fn)
  put('ZREM', 'rotation:', fn.name)
  put('ZREM', 'rotation:' .. fn.queue, fn.name)
  stirredQueues[fn.queue] = true
end

---@param fn Function
local function seatFunction(fn)
  local _, score = first('groups:' .. fn.name)
  local room, reopens = 0, nil
  if score then room, reopens = functionRoom(fn) end
  if room > 0 then
    seat('rotation:', fn.name, bandOf(score), fn.served)
    seat('rotation:' .. fn.queue, fn.name, bandOf(score), fn.served)
    stirredQueues[fn.queue] = true
  else
    unseatFunction(fn)
    if reopens then timer(reopens, 'seat', fn.name, '') end
    if score then reviewLocks(fn) end
    if fn.counts.ready == 0 then call('UNLINK', 'contested:' .. fn.name) end
  end
  fn.served = nil
end

--- Brings the seats of all that was stirred up to date.
local function settle()
  for _, fn in ipairs(unsettled) do
    for _, group in ipairs(fn.stirred) do seatGroup(fn, group) end
    fn.stirred = nil
    seatFunction(fn)
  end
  unsettled = {}
end

-- Idle workers block on wake:<queue>, which holds one token while there is work.
-- The worker that takes it claims what it has room for, and that puts it back.
defer(function()
  settle()
  if next(stirredQueues) then stirredQueues[''] = true end
  for queue in pairs(stirredQueues) do
    if call('EXISTS', 'rotation:' .. queue) == 0 then
      call('DEL', 'wake:' .. queue)
    elseif call('LLEN', 'wake:' .. queue) == 0 then
      call('RPUSH', 'wake:' .. queue, '1')
    end
  end
end)

-- Each state but running has an index by id, <state>:<function>, for listing.
-- Ready jobs with no group need none: their own set serves.

---@param job Job
---@param ids string[]? for a job with no group, all that it stands for
local function makeReady(job, ids)
  local fn, group = functionOf(job.fn), job.group
  local ready = 'ready:' .. job.fn .. ':' .. (group or '')
  if ids then putEach('ZADD', ready, ids, rankOf(job)) else put('ZADD', ready, rankOf(job), job.id) end
  if group then put('ZADD', 'grouped:' .. job.fn, '0', job.id) end
  count(fn, 'ready', ids and #ids or 1)
  job.began = 'ready'
  stir(fn, group or '')
end

---@param job Job
local function unready(job)
  local fn, group = functionOf(job.fn), job.group
  put('ZREM', 'ready:' .. job.fn .. ':' .. (group or ''), job.id)
  if group then put('ZREM', 'grouped:' .. job.fn, job.id) end
  count(fn, 'ready', -1)
  stir(fn, group or '')
end

---@param job Job
---@param reason string see stateOf()
local function hold(job, reason)
  local state = reason == 't' and 'scheduled' or 'waiting'
  put('HSET', 'holds', job.id, reason)
  put('ZADD', state .. ':' .. job.fn, '0', job.id)
  count(functionOf(job.fn), state, 1)
  job.began = state
end

---@param job Job
---@param state 'scheduled'|'waiting'
local function unlist(job, state)
  put('ZREM', state .. ':' .. job.fn, job.id)
  count(functionOf(job.fn), state, -1)
end

---@param job Job
---@param state 'scheduled'|'waiting'
local function unhold(job, state)
  put('HDEL', 'holds', job.id)
  unlist(job, state)
end
