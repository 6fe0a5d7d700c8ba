-- New jobs. A request is a header, as in a record, and a payload. In a header
-- from a producer, runAt may be "+" and a delay, and the priority may be empty.

---@class Request
---@field job Job shared by the requests that have the same header
---@field payload string

--- Set when a blob that was uploaded for this request is not there, as after a
--- failover. The sender uploads it again.
---@type {err: string}?
local blobMissing

---@param name string?
local function expectBlob(name)
  if name and call('EXISTS', 'blob:' .. name) == 0 then blobMissing = redis.error_reply('NOBLOB a body is not stored') end
end

---@type table<string, Job>
local templates = {}

---@return Request[]
local function takeRequests()
  local requests = {}
  for i = 1, take() + 0 do
    local header = take()
    local job = templates[header]
    if not job then
      job = parseFields(header, { id = nil, flag = nil, header = nil, size = nil, began = nil })
      templates[header] = job
      expectBlob(job.blob)
    end
    requests[i] = { job = job, payload = take() }
  end
  return requests
end

--- Reserves ids that follow each other. They start at the present microsecond,
--- so that they do not repeat even if Redis loses its latest writes.
---@param n integer
---@return number before the one before the first
local function reserveIDs(n)
  local before = max(micros, (call('HGET', 'meta', 'id') or 0) + 0)
  call('HSET', 'meta', 'id', int(before + n))
  return before
end

--- Says why a job could never be made.
---@param job Job
---@return string? refusal a code, a space and its subject
local function checkRequest(job)
  local fn = functionOf(job.fn)
  if not fn or fn.counts.deleting then return 'function ' .. job.fn end
  if job.after then
    for other in gmatch(job.after, '%d+') do
      if call('HEXISTS', 'jobs', other) == 0 then return 'after ' .. other end
    end
  end
end

---@param job Job
---@return string? refusal
local function checkRoom(job)
  local fn = functionOf(job.fn)
  local counts = fn.counts
  if fn.maxQueued and counts.scheduled + counts.waiting + counts.ready + counts.running >= fn.maxQueued then
    return 'full ' .. int(fn.maxQueued)
  end
  if job.group and fn.groupMaxQueued and groupCount('queued', fn, job.group) >= fn.groupMaxQueued then
    return 'group-full ' .. int(fn.groupMaxQueued)
  end
end

--- Gives a job that has not started a new payload and delay.
---@param id string
---@param request Request
---@return boolean replaced
local function debounce(id, request)
  local state, reason = stateOf(id)
  local job = loadJob(id)
  if not job or job.attempts or state == 'running' or type(reason) == 'table' then return false end
  if job.blob then call('UNLINK', 'blob:' .. job.blob) end
  job.payload, job.blob, job.runAt = request.payload, request.job.blob, int(now + request.job.debounce)
  if job.blob then call('PERSIST', 'blob:' .. job.blob) end
  saveJob(job)
  if reason and sub(reason, 1, 1) == 'a' then return true end
  withdraw(job, state, reason)
  if job.lock then dropLock(job) end
  admit(job)
  return true
end

---@param request Request
---@return string? id of the job that already has the request's key
local function matchKey(request)
  local job = request.job
  local owner = call('HGET', 'keys:' .. job.fn, job.key)
  if not owner or #owner > 16 and sub(owner, 17) + 0 <= now then return nil end
  local id = sub(owner, 1, 16)
  if job.debounce then return debounce(id, request) and id or nil end
  if job.blob then call('UNLINK', 'blob:' .. job.blob) end
  return id
end

--- Fills in what a producer left to Redis.
---@param job Job
local function resolve(job)
  job.priority = job.priority or int(functionOf(job.fn).priority)
  if job.debounce then job.runAt = int(now + job.debounce) end
  if job.runAt and sub(job.runAt, 1, 1) == '+' then job.runAt = int(now + sub(job.runAt, 2)) end
  local extended = job.group or job.key or job.blob or job.after or job.parent or job.trigger
  job.flag = job.lock and 'l' or extended and 'x' or 'p'
  job.header = formatHeader(job)
end

--- Makes the job that a request which passed checkRequest() asks for.
---@param request Request
---@param id string
---@param bounded boolean max_queued applies
---@return string? exception "duplicate" and the other id, or a refusal
local function create(request, id, bounded)
  local job = request.job
  local other = job.key and matchKey(request)
  if other then return 'duplicate ' .. other end
  local refusal = bounded and checkRoom(job)
  if refusal then
    if job.blob then call('UNLINK', 'blob:' .. job.blob) end
    return refusal
  end
  if not job.header then resolve(job) end
  local record = job.header .. request.payload
  job.id, job.size = id, #record + blobSize(job.blob)
  put('HSET', 'jobs', id, record)
  if job.blob then call('PERSIST', 'blob:' .. job.blob) end
  if job.watcher then poke('watchers', id, job.watcher .. '=' .. int(now + WATCH_SPAN) .. ' ') end
  enrol(job)
  launch(job, job.after)
end
