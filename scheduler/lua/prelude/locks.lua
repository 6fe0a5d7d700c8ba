-- Locks. locks[name] is the job that holds one. Due jobs that want it stand in
-- a line for each function and group, and heads:<name> has the first of each
-- line. A free lock is on offer to the best head that can run, and to those
-- before it that cannot: they alone are ready, and a claim decides between them.

---@type table<string, string|false>
local holders = {}

--- Every change goes through holders, so a read need not wait for buffered writes.
---@param lock string
---@return string|false id
local function holderOf(lock)
  if holders[lock] == nil then
    work = work + 1
    holders[lock] = rcall('HGET', PREFIX .. 'locks', lock)
  end
  return holders[lock]
end

---@param job Job
---@return string lane
---@return string line
local function lineOf(job)
  local lane = job.fn .. ':' .. (job.group or '')
  return lane, 'line:' .. lane .. '\t' .. job.lock
end

---@param name string
---@param group string
---@return boolean
local function mayRun(name, group)
  local fn = functionOf(name)
  return functionRoom(fn) > 0 and groupRoom(fn, group) > 0
end

--- Walks the heads of a free lock, making each ready, up to one that can run.
--- It looks past 100 that cannot, and no further.
---@param lock string
---@param asking Job? a job that is in no state yet, and is left in none
---@return boolean reached the offer extends to asking
local function offerLock(lock, asking)
  local heads = call('ZRANGE', 'heads:' .. lock, '0', '100', 'WITHSCORES')
  local reached = false
  for i = 1, #heads, 2 do
    local id, name, group = match(heads[i], '^(%d+) ([^:]+):(.*)$')
    if asking and id == asking.id then
      reached = true
    elseif call('HDEL', 'holds', id) == 1 then
      -- Its place in line says all that it takes to move it.
      local job = { id = id, fn = name, group = group ~= '' and group or nil, priority = -floor(heads[i + 1] / BAND), began = nil }
      unlist(job, 'waiting')
      makeReady(job)
    end
    if not heads[i + 2] then break end
    if mayRun(name, group) then
      put('SADD', 'contested:' .. name, lock)
      break
    end
  end
  return reached
end

--- Puts a due job in line for its lock.
---@param job Job
---@return boolean ready it holds the lock, or has it on offer
local function requestLock(job)
  local holder = holderOf(job.lock)
  if holder == job.id then return true end
  local lane, line = lineOf(job)
  local rank = rankOf(job)
  local head, headRank = first(line)
  call('ZADD', line, rank, job.id)
  if head and (headRank < rank + 0 or headRank == rank + 0 and head + 0 < job.id + 0) then return false end
  if head then call('ZREM', 'heads:' .. job.lock, head .. ' ' .. lane) end
  call('ZADD', 'heads:' .. job.lock, rank, job.id .. ' ' .. lane)
  -- One that cannot run yet changes nothing for the others, and its claim will decide.
  return not holder and (not mayRun(job.fn, job.group or '') or offerLock(job.lock, job))
end

---@param job Job
local function leaveLine(job)
  local lane, line = lineOf(job)
  call('ZREM', line, job.id)
  if call('ZREM', 'heads:' .. job.lock, job.id .. ' ' .. lane) == 0 then return end
  local head, rank = first(line)
  if head then call('ZADD', 'heads:' .. job.lock, int(rank), head .. ' ' .. lane) end
end

--- Gives a job that is being claimed its lock, if it is that job's turn.
---@param job Job
---@return boolean
local function takeLock(job)
  local holder = holderOf(job.lock)
  if holder then return holder == job.id end
  if not offerLock(job.lock, job) then return false end
  leaveLine(job)
  put('SREM', 'contested:' .. job.fn, job.lock)
  put('HSET', 'locks', job.lock, job.id)
  holders[job.lock] = job.id
  return true
end

--- Ends a job's hold on its lock, or its place in line.
---@param job Job
local function dropLock(job)
  local holder = holderOf(job.lock)
  if holder == job.id then
    put('HDEL', 'locks', job.lock)
    holders[job.lock] = false
  else
    leaveLine(job)
  end
  if holder == job.id or not holder then offerLock(job.lock) end
end
