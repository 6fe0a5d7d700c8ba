-- Every change of a job's state. Each function here takes a job out of a state
-- or puts it into one; between the two it is in none.

--- Puts a job that waits for no other job where it belongs.
---@param job Job
local function admit(job)
  if job.runAt and job.runAt + 0 > now then
    hold(job, 't')
    schedule('delayed', job.runAt + 0, job.id)
  elseif not job.lock or requestLock(job) then
    makeReady(job)
  else
    hold(job, 'l')
  end
end

--- Moves delayed jobs that have fallen due.
local function promote()
  local ids = call('ZRANGEBYSCORE', 'delayed', '-inf', NOW, 'LIMIT', '0', '500')
  for _, id in ipairs(ids) do
    if work > 2500 then break end
    local job = loadJob(id)
    put('ZREM', 'delayed', id)
    unhold(job, 'scheduled')
    admit(job)
  end
end

--- Takes a job out of scheduled, waiting or ready.
---@param job Job
---@param state string
---@param reason string? its hold
local function withdraw(job, state, reason)
  if state == 'ready' then return unready(job) end
  unhold(job, state)
  if reason == 't' then put('ZREM', 'delayed', job.id) end
  if sub(reason, 1, 1) == 'a' then
    for other in gmatch(reason, '%d+') do put('SREM', 'dependents:' .. other, job.id) end
    job.unmet = sub(reason, 2)
    saveJob(job)
  end
end

---@param fn Function
---@param ids string[]
local function endLeases(fn, ids)
  putEach('HDEL', 'leases', ids)
  count(fn, 'running', -#ids)
  if fn.concurrency then stir(fn) end
end

--- Takes a job out of running.
---@param job Job
local function unlease(job)
  local fn = functionOf(job.fn)
  endLeases(fn, { job.id })
  if job.group then
    countGroup('running', fn, job.group, -1)
    if fn.groupConcurrency then stir(fn, job.group) end
  end
end

--- Adds an attempt to the history of a job that goes on, and saves the job.
---@param job Job
---@param attempt string
local function archive(job, attempt)
  job.attempts = int((job.attempts or 0) + 1)
  local dropped = call('RPUSH', 'history:' .. job.id, attempt) > 20 and call('LPOP', 'history:' .. job.id) or ''
  job.extra = int((job.extra or 0) + #attempt - #dropped)
  saveJob(job)
end

-- keys:<function>[key] is a job's id and, once it has finished, the end of its window.

---@param job Job
local function takeKey(job)
  put('HSET', 'keys:' .. job.fn, job.key, job.id)
  put('ZREM', 'timers', 'key\t' .. job.fn .. '\t' .. job.key)
end

---@param job Job
---@param honourWindow boolean
local function releaseKey(job, honourWindow)
  local keys = 'keys:' .. job.fn
  if sub(call('HGET', keys, job.key) or '', 1, 16) ~= job.id then return end
  local ends = job.window and sub(job.id, 1, 13) + job.window
  if honourWindow and ends and ends > now then
    put('HSET', keys, job.key, job.id .. int(ends))
    timer(ends, 'key', job.fn, job.key)
  else
    put('HDEL', keys, job.key)
    if ends then put('ZREM', 'timers', 'key\t' .. job.fn .. '\t' .. job.key) end
  end
end

--- Counts a child as unfinished or not, and resumes a parent that waited for the last.
---@param job Job
---@param change 1|-1
---@return boolean needed its parent may still read its result
local function countChild(job, change)
  local steps, field = 'steps:' .. job.parent, 'unfinished:' .. job.batch
  local known = call('HMGET', steps, field, 'succeeded')
  if not known[1] then return false end
  local left = known[1] + change
  put('HSET', steps, field, int(left))
  if left == 0 and call('HGET', 'holds', job.parent) == 'c' .. job.batch then
    local parent = loadJob(job.parent)
    unhold(parent, 'waiting')
    parent.runAt = NOW
    saveJob(parent)
    admit(parent)
  end
  return not known[2]
end

---@param job Job
---@param state string
local function tellTrigger(job, state)
  local trigger = 'trigger:' .. job.trigger
  if call('EXISTS', trigger) == 0 then return end
  if state == 'succeeded' then put('HSET', trigger, 'success', NOW) end
  if call('HGET', trigger, 'job') == job.id then call('HDEL', trigger, 'job', 'tick') end
  local outcome = job.tick .. ' ' .. job.id .. ' ' .. state
  if call('LPUSH', 'outcomes:' .. job.trigger, outcome) > 10 then call('RPOP', 'outcomes:' .. job.trigger) end
end

---@type table<string, string[]>
local news = {}
defer(function()
  for client, ids in pairs(news) do publish('done:' .. client, concat(ids)) end
end)

--- Tells the jobs and clients that wait for a job how it has ended.
---@param id string
---@param state string
local function announce(id, state)
  if peek('awaited', id) then
    put('HDEL', 'awaited', id)
    if call('EXISTS', 'dependents:' .. id) == 1 then
      -- Set aside under this outcome, which a retry of the job must not change.
      local aside = 'dependents:' .. id .. ':' .. int(micros)
      call('RENAME', 'dependents:' .. id, PREFIX .. aside)
      timer(now, 'dependents', aside, id, state)
    end
  end
  for client in gmatch(peek('watchers', id) or '', '(%w+)=') do
    local ids = news[client] or {}
    ids[#ids + 1] = id
    news[client] = ids
  end
end

--- Puts jobs into a final state.
---@param fn Function
---@param state 'succeeded'|'failed'|'cancelled'
---@param ids string[]
---@param results string[]
local function storeResults(fn, state, ids, results)
  putEach('HSET', 'results', ids, results)
  putEach('ZADD', state .. ':' .. fn.name, ids, '0')
  count(fn, state, #ids)
  if not inUse('awaited') and not inUse('watchers') then return end
  for _, id in ipairs(ids) do announce(id, state) end
end

--- Ends a job, and releases all that it held, however it ended.
---@param job Job
---@param state 'succeeded'|'failed'|'cancelled'
---@param attempt string the outcome, a tab, the lease and a newline
---@param body string
local function finish(job, state, attempt, body)
  local id, fn = job.id, functionOf(job.fn)
  local size = job.size + #body + blobSize(job.output)
  local tag = LETTERS[state] .. job.flag .. int(size)
  storeResults(fn, state, { id }, { NOW .. '\t' .. tag .. '\t' .. attempt .. body })
  job.began = state
  if state == 'failed' then count(fn, 'failedBytes', size) end

  local needed = false
  if job.flag ~= 'p' then
    if job.lock then dropLock(job) end
    if job.key then releaseKey(job, true) end
    if job.group then countGroup('queued', fn, job.group, -1) end
    if job.trigger then tellTrigger(job, state) end
    if job.parent then needed = countChild(job, -1) end
    if state == 'cancelled' then visitChildren(id, 'c') end
  end
  if not needed then keep(fn, id, state, tag, NOW) end
end

--- Takes plain jobs from running to succeeded. They hold nothing, so none is read.
---@param fn Function
---@param attempt string as for finish()
---@param ids string[]
---@param ends string[] for each job, the bytes that it will take and then its body
local function succeedPlain(fn, attempt, ids, ends)
  local head, middle = NOW .. '\tsp', '\t' .. attempt
  local results, members, bytes = {}, {}, 0
  for i = 1, #ids do
    local size = ends[2 * i - 1]
    results[i], members[i], bytes = head .. size .. middle .. ends[2 * i], ids[i] .. 'sp' .. size, bytes + size
  end
  endLeases(fn, ids)
  storeResults(fn, 'succeeded', ids, results)
  keepPlain(fn, members, bytes)
end

local NO_ATTEMPT = '\t\n'

---@param job Job
---@param other string
---@param state string
local function failAfter(job, other, state)
  local message = 'it was to run after job ' .. other .. ', which ' .. (state == 'failed' and 'failed' or 'was cancelled')
  finish(job, 'failed', NO_ATTEMPT, #message .. '\t0\t\n' .. message)
end

--- Spares the reading of a result, which may be long.
---@param id string of a job that exists
---@return boolean
local function hasSucceeded(id) return call('ZSCORE', 'succeeded:' .. functionNameOf(id), id) ~= false end

--- Counts a new or retried job as unfinished, wherever that matters.
---@param job Job
local function enrol(job)
  if job.group then countGroup('queued', functionOf(job.fn), job.group, 1) end
  if job.key then takeKey(job) end
  if job.parent then countChild(job, 1) end
end

--- Sets a job on its way.
---@param job Job
---@param after string? the ids of jobs that must succeed first, all of which exist
local function launch(job, after)
  if not after then return admit(job) end
  local unmet = {}
  for other in gmatch(after, '%d+') do
    if not hasSucceeded(other) then unmet[#unmet + 1] = other end
  end
  if #unmet == 0 then return admit(job) end
  for _, other in ipairs(unmet) do
    local result = loadResult(other)
    if result then
      local doomed = loadJob(job.id) -- as job may stand for several
      doomed.unmet, job.began = concat(unmet, ','), 'failed'
      saveJob(doomed)
      return failAfter(doomed, other, result.state)
    end
  end
  for _, other in ipairs(unmet) do
    put('SADD', 'dependents:' .. other, job.id)
    poke('awaited', other, '1')
  end
  hold(job, 'a' .. concat(unmet, ','))
end

--- Starts a failed or cancelled job again, with all its retries. A cancelled parent
--- waits for a chore to do the same for the children that were cancelled with it.
---@param job Job
---@param result Result
---@return string? refusal
local function retry(job, result)
  if functionOf(job.fn).counts.deleting then return 'function ' .. job.fn end
  local owner = job.key and call('HGET', 'keys:' .. job.fn, job.key)
  if owner and #owner == 16 and owner ~= job.id then return 'key ' .. owner end
  local unmet = job.unmet
  for other in gmatch(unmet or '', '%d+') do
    if call('HEXISTS', 'jobs', other) == 0 then return 'unmet ' .. other end
  end
  unfinish(job, result)
  job.failures, job.lost, job.strikes, job.unmet, job.runAt = nil, nil, nil, nil, NOW
  if result.ran then archive(job, result.text) else saveJob(job) end
  enrol(job)
  if result.state == 'cancelled' and visitChildren(job.id, 'r') then hold(job, 'r') else launch(job, unmet) end
end

--- Removes a finished job now, and frees its key whatever its window.
---@param job Job
---@param result Result
local function delete(job, result)
  unfinish(job, result)
  if job.key then releaseKey(job, false) end
  put('HDEL', 'watchers', job.id)
  erase(job, result.state)
  functionOf(job.fn).rearm = true
end

--- Cancels an unfinished job. A running one keeps its lease and its lock until
--- its worker has stopped it, or is found dead.
---@param job Job
---@param state string
---@param detail string? as stateOf() returns it
---@param order 'cancel'|'delete'
local function cancel(job, state, detail, order)
  if state == 'running' then
    if peek('cancelling', job.id) ~= 'delete' then poke('cancelling', job.id, order) end
    return publish('events', 'cancel ' .. job.id)
  end
  withdraw(job, state, detail)
  finish(job, 'cancelled', NO_ATTEMPT, EMPTY_BODY)
  if order == 'delete' then delete(job, loadResult(job.id)) end
end

--- Ends a job that has just left running, if it was cancelled there.
---@param job Job
---@param lease string
---@param body string
---@return boolean cancelled
local function honourCancel(job, lease, body)
  local order = peek('cancelling', job.id)
  if not order then return false end
  put('HDEL', 'cancelling', job.id)
  finish(job, 'cancelled', 'cancelled\t' .. lease .. '\n', body)
  if order == 'delete' then delete(job, loadResult(job.id)) end
  return true
end
