-- Keeping finished jobs, and removing them. kept:<function> and
-- kept-failed:<function> order them by the time they finished. A member is an
-- id and its tag, which is all that it takes to remove a plain job. The plain
-- successes of one script share a member, between spaces. One of those that is
-- deleted early stays in it as a hole.

-- watchers[id] lists the clients that wait for a job, as "client=expiry ".
-- It stays until they have read it.
local WATCH_SPAN = 60000

--- Adds or removes one client, and forgets those that have gone quiet.
---@param id string
---@param client string? nil to change nothing else
---@param watching boolean?
---@return boolean watched
local function setWatcher(id, client, watching)
  local before = peek('watchers', id)
  local after = watching and client .. '=' .. int(now + WATCH_SPAN) .. ' ' or ''
  for other, expiry in gmatch(before or '', '(%w+)=(%d+) ') do
    if other ~= client and expiry + 0 > now then after = after .. other .. '=' .. expiry .. ' ' end
  end
  if after ~= '' then poke('watchers', id, after) elseif before then put('HDEL', 'watchers', id) end
  return after ~= ''
end

---@param fn Function
---@param jobs integer
---@param bytes number
local function countKept(fn, jobs, bytes)
  if fn.counts.kept == 0 then fn.rearm = true end
  count(fn, 'kept', jobs)
  count(fn, 'keptBytes', bytes)
end

--- Starts the retention of plain jobs that have just succeeded.
---@param fn Function
---@param members string[] each an id and its tag
---@param bytes number
local function keepPlain(fn, members, bytes)
  fn.bundle = fn.bundle or {}
  fn.bundle[#fn.bundle + 1] = concat(members, ' ')
  countKept(fn, #members, bytes)
end

--- Starts a finished job's retention.
---@param fn Function
---@param id string
---@param state string
---@param tag string
---@param time string
local function keep(fn, id, state, tag, time)
  if sub(tag, 1, 2) == 'sp' then return keepPlain(fn, { id .. tag }, sub(tag, 3) + 0) end
  put('ZADD', (state == 'failed' and 'kept-failed:' or 'kept:') .. fn.name, time, id .. tag)
  if state ~= 'failed' then countKept(fn, 1, sub(tag, 3) + 0) end
  if state == 'failed' or time ~= NOW then fn.rearm = true end
end

---@param fn Function
---@param tag string
local function uncountKept(fn, tag)
  count(fn, 'kept', -1)
  count(fn, 'keptBytes', -sub(tag, 3))
end

--- Takes a job out of its final state, and leaves it in none.
---@param fn Function
---@param id string
---@param tag string
local function dropResult(fn, id, tag)
  local state = FINAL_STATES[sub(tag, 1, 1)]
  put('HDEL', 'results', id)
  put('ZREM', state .. ':' .. fn.name, id)
  count(fn, state, -1)
  if state == 'failed' then count(fn, 'failedBytes', -sub(tag, 3)) end
end

--- The same, for a job whose retention has not ended.
---@param job Job
---@param result Result
local function unfinish(job, result)
  local fn = functionOf(job.fn)
  local overdue = call('ZREM', 'timers', 'overdue\t' .. job.id) == 1
  if sub(result.tag, 1, 2) == 'sp' and not overdue then
    uncountKept(fn, result.tag)
    fn.counts.holes = true
  elseif result.state == 'failed' then
    put('ZREM', 'kept-failed:' .. job.fn, job.id .. result.tag)
  elseif call('ZREM', 'kept:' .. job.fn, job.id .. result.tag) == 1 then
    uncountKept(fn, result.tag)
  end
  dropResult(fn, job.id, result.tag)
end

--- Has a chore visit a job's children.
---@param id string
---@param actions string any of c (cancel them), r (retry them), k (start their retention), f (forget them)
---@return boolean any it has children
local function visitChildren(id, actions)
  local batches = call('HGET', 'steps:' .. id, 'batches')
  if batches then timer(now, 'children', id, actions, batches, '0') end
  return batches ~= false
end

--- Removes what is left of a job that is in no state.
---@param job Job
---@param state string the one that it ended in
local function erase(job, state)
  local id = job.id
  put('HDEL', 'jobs', id)
  if job.flag == 'p' then return end
  if job.blob then call('UNLINK', 'blob:' .. job.blob) end
  if job.output then call('UNLINK', 'blob:' .. job.output) end
  visitChildren(id, state == 'cancelled' and 'ckf' or 'kf')
  call('UNLINK', 'history:' .. id, PREFIX .. 'steps:' .. id, PREFIX .. 'step-results:' .. id)
end

--- Removes a job whose retention has ended, unless somebody still waits for it.
---@param fn Function
---@param id string
---@param tag string
local function expire(fn, id, tag)
  if setWatcher(id) then return timer(now + WATCH_SPAN, 'overdue', id) end
  dropResult(fn, id, tag)
  erase(sub(tag, 2, 2) == 'p' and { id = id, flag = 'p' } or loadJob(id), FINAL_STATES[sub(tag, 1, 1)])
end

--- Tries again a job that expire() spared.
---@param id string
local function expireOverdue(id)
  local result = loadResult(id)
  if result then expire(functionOf(loadJob(id).fn), id, result.tag) end
end

---@param fn Function
---@return boolean
local function overKept(fn) return fn.counts.kept > fn.keepMax or fn.counts.keptBytes > fn.keepBytes end

--- Expires the oldest of a set: those past their time, or else those over the function's bounds.
---@param fn Function
---@param set 'kept'|'kept-failed'
---@param span number?
local function trim(fn, set, span)
  local key, latest = set .. ':' .. fn.name, span and int(now - span) or '+inf'
  local function done() return not span and not overKept(fn) end
  local limit = work + 2000
  repeat
    local oldest = call('ZRANGEBYSCORE', key, '-inf', latest, 'WITHSCORES', 'LIMIT', '0', '1')
    local member = oldest[1]
    if not member then return end
    call('ZREMRANGEBYRANK', key, '0', '0')
    for id, tag, after in gmatch(member, '(%d+)(%a%a%d+)()') do
      if not fn.counts.holes or call('HEXISTS', 'results', id) == 1 then
        if set == 'kept' then uncountKept(fn, tag) end
        expire(fn, id, tag)
      end
      work = work + 1
      if done() then
        if after < #member then put('ZADD', key, int(oldest[2] + 0), sub(member, after + 1)) end
        return
      end
    end
  until work > limit
end

--- Sets the function's retention timer for its next job to expire.
---@param fn Function
local function armRetention(fn)
  local _, kept = first('kept:' .. fn.name)
  local _, failed = first('kept-failed:' .. fn.name)
  if not kept and not failed then return put('ZREM', 'timers', 'retention\t' .. fn.name) end
  local due = min(kept and kept + fn.keep or math.huge, failed and failed + fn.keepFailed or math.huge)
  -- Rounded up, so that a steady stream of jobs expires in batches.
  due = (due <= now or overKept(fn)) and now or math.ceil(due / 250) * 250
  local armed = call('ZSCORE', 'timers', 'retention\t' .. fn.name)
  if not armed or armed + 0 > due then timer(due, 'retention', fn.name) end
end

defer(function()
  for _, fn in pairs(loaded) do
    if fn and fn.bundle then put('ZADD', 'kept:' .. fn.name, NOW, concat(fn.bundle, ' ')) end
    if fn and fn.counts.holes and fn.counts.kept == 0 then
      call('UNLINK', 'kept:' .. fn.name)
      fn.counts.holes, fn.changed = nil, true
    end
    if fn and fn.changed and overKept(fn) then
      trim(fn, 'kept')
      fn.rearm = fn.rearm or overKept(fn)
    end
    if fn and fn.rearm then armRetention(fn) end
  end
end)
