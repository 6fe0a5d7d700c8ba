-- How a job is stored. record.go reads and writes the same forms.
--
-- jobs[id] is a flag, fields between tabs, a newline and the payload. Its state
-- is not in there, so that a plain job is claimed and finished without being
-- parsed: it has finished if it is in results, runs if it is in leases, is
-- scheduled or waiting if it is in holds, and is otherwise ready.

---@class Job fields are strings, and nil when empty
---@field id string
---@field flag 'p'|'x'|'l' plain; with more to release when it ends; that, and a lock
---@field payload string
---@field size number bytes stored for it
---@field extra string? how many of those are its history and steps
---@field unmet string? the jobs in after that had not succeeded when it ended
---@field began string? the state that this script has put it in
local FIELDS = {
  'fn', 'priority', 'retries', 'runAt', 'trace', 'group', 'lock', 'key', 'window', 'blob', 'after',
  'parent', 'batch', 'trigger', 'tick', 'attempts', 'failures', 'lost', 'strikes', 'output',
  'stepped', 'extra', 'unmet',
  'debounce', 'watcher', -- only in requests
}
local STORED_FIELDS = 23

---@param header string
---@param job Job
---@return Job
local function parseFields(header, job)
  local i = 1
  for tabs, value in gmatch(header, '(\t*)([^\t]+)') do
    i = i + #tabs
    job[FIELDS[i]] = value
  end
  work = work + 2
  return job
end

---@param job Job
---@return string
local function formatHeader(job)
  local last = STORED_FIELDS
  while not job[FIELDS[last]] do last = last - 1 end
  local values = {}
  for i = 1, last do values[i] = job[FIELDS[i]] or '' end
  return job.flag .. concat(values, '\t') .. '\n'
end

---@param name string? a blob's name ends in its size
---@return number
local function blobSize(name) return name and match(name, '%d+$') + 0 or 0 end

---@param id string
---@param record string
---@return Job
local function parseJob(id, record)
  local split = string.find(record, '\n', 1, true)
  local job = parseFields(sub(record, 2, split - 1), {
    id = id, flag = sub(record, 1, 1), payload = sub(record, split + 1),
    size = 0, began = nil, fn = nil, priority = nil, lock = nil, group = nil, -- so that the table need not grow
  })
  job.size = #record + blobSize(job.blob) + (job.extra or 0)
  work = work + #record / 256
  return job
end

---@param id string
---@return Job|false
local function loadJob(id)
  local record = call('HGET', 'jobs', id)
  return record and parseJob(id, record)
end

--- Spares the parsing of a record.
---@param id string of a job that exists
---@return string
local function functionNameOf(id) return match(call('HGET', 'jobs', id), '^.([^\t]+)') end

--- A job that has been changed is no longer plain.
---@param job Job
local function saveJob(job)
  job.flag = job.lock and 'l' or 'x'
  put('HSET', 'jobs', job.id, formatHeader(job) .. job.payload)
end

-- An attempt, as results[id] and as an entry of history:<id>, is
--   time \t tag \t outcome \t lease \n body
-- where the tag is the final state's letter, the job's flag and its size.
local FINAL_STATES = { s = 'succeeded', f = 'failed', c = 'cancelled' }
local LETTERS = { succeeded = 's', failed = 'f', cancelled = 'c' }
local EMPTY_BODY = '0\t0\t\n'

---@class Result
---@field state string
---@field time string
---@field tag string
---@field ran boolean it is that of an attempt
---@field text string

---@param id string
---@return Result|false
local function loadResult(id)
  local text = call('HGET', 'results', id)
  if not text then return false end
  work = work + #text / 256
  local time, tag, leaseStart = match(text, '^(%d+)\t(%w+)\t%a*\t(.)')
  return { state = FINAL_STATES[sub(tag, 1, 1)], time = time, tag = tag, ran = leaseStart ~= '\n', text = text }
end

--- holds[id] is 't' (a time), 'l' (a lock), 'a' and ids (other jobs), 'c' and a batch
--- (children), or 'r' (the retry of its children).
---@param id string
---@return string? state nil if there is no such job
---@return string|Result|nil detail its result, lease or hold
local function stateOf(id)
  local result = loadResult(id)
  if result then return result.state, result end
  local lease = call('HGET', 'leases', id)
  if lease then return 'running', lease end
  local hold = call('HGET', 'holds', id)
  if hold then return hold == 't' and 'scheduled' or 'waiting', hold end
  if call('HEXISTS', 'jobs', id) == 1 then return 'ready' end
end

-- Scores put a priority in a band of 2^42 values: the highest comes first.
local BAND = 4398046511104

---@param score number
---@return number band the lowest score of that priority
local function bandOf(score) return floor(score / BAND) * BAND end

--- Within a band, jobs go by the millisecond of their id, and then by the id.
---@param job Job
---@return string
local function rankOf(job) return int(sub(job.id, 1, 13) - job.priority * BAND) end
