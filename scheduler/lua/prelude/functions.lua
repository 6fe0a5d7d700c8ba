-- Functions: their policy, their counts, and the room that their limits leave.

---@class Function the fields of policy in settings.go, and:
---@field name string
---@field counts Counts
---@field changed boolean? counts must be saved

---@class Counts a number for each state of a job, and:
---@field kept number succeeded and cancelled jobs under retention
---@field keptBytes number
---@field holes boolean? see retention.lua
---@field failedBytes number
---@field cost number? microseconds of CPU that a job has lately taken
---@field quick boolean? its jobs have lately ended within a millisecond
---@field paused boolean?
---@field deleting boolean?

---@type table<string, Function|false>
local loaded = {}

---@param name string
---@return Function|false
local function functionOf(name)
  local fn = loaded[name]
  if fn == nil then
    fn = call('HGET', 'policies', name)
    if fn then
      fn = cjson.decode(fn)
      fn.name = name
      fn.counts = cjson.decode(call('HGET', 'counts', name))
      work = work + 8
    end
    loaded[name] = fn
  end
  return fn
end

---@param fn Function
---@param what string
---@param change number
local function count(fn, what, change)
  local counts = fn.counts
  counts[what] = counts[what] + change
  fn.changed = true
end

defer(function()
  for name, fn in pairs(loaded) do
    if fn and fn.changed then put('HSET', 'counts', name, cjson.encode(fn.counts)) end
  end
end)

--- Counts a group's jobs. An idle group takes no memory.
---@param what 'queued'|'running'
---@param fn Function
---@param group string
---@param change integer
local function countGroup(what, fn, group, change)
  local key = 'group-' .. what .. ':' .. fn.name
  if call('HINCRBY', key, group, int(change)) == 0 then call('HDEL', key, group) end
end

---@param what 'queued'|'running'
---@param fn Function
---@param group string
---@return number
local function groupCount(what, fn, group)
  return (call('HGET', 'group-' .. what .. ':' .. fn.name, group) or 0) + 0
end

-- A rate is a list of recent start times, so it holds over every span of its
-- length, where a token bucket would let twice as many through.

---@type table<string, number>
local recentStarts = {}

---@param key string
---@param limit number
---@param span number
---@return number room
---@return number? reopens when, if there is none
local function rateRoom(key, limit, span)
  local used = recentStarts[key]
  if not used then
    used = call('LLEN', key)
    local low, high = 0, used
    while low < high do
      local middle = floor((low + high) / 2)
      if call('LINDEX', key, int(middle)) + span < now then low = middle + 1 else high = middle end
    end
    if low > 0 then call('LTRIM', key, int(low), '-1') end
    used = used - low
    recentStarts[key] = used
  end
  if used < limit then return limit - used end
  return 0, call('LINDEX', key, int(used - limit)) + span + 1
end

---@param key string
---@param starts integer
---@param span number
local function spendRate(key, starts, span)
  for _ = 1, starts do put('RPUSH', key, NOW) end
  recentStarts[key] = recentStarts[key] + starts
  call('PEXPIRE', key, int(span + 1000))
end

--- Takes back a start that did not happen.
---@param key string
---@param time string
local function refundRate(key, time)
  call('LREM', key, '-1', time)
  recentStarts[key] = nil
end

local UNLIMITED = 1000000000

---@param fn Function
---@return number room how many more of its jobs may start now
---@return number? reopens when, if only time will make room
local function functionRoom(fn)
  if fn.counts.paused or fn.counts.deleting then return 0 end
  local room = fn.concurrency and max(0, fn.concurrency - fn.counts.running) or UNLIMITED
  if room == 0 or not fn.rate then return room end
  local allowed, reopens = rateRoom('rate:' .. fn.name, fn.rate, fn.rateSpan)
  return min(room, allowed), reopens
end

---@param fn Function
---@param group string empty for jobs with none, which no group limit binds
---@return number room
---@return number? reopens
local function groupRoom(fn, group)
  if group == '' then return UNLIMITED end
  local room = fn.groupConcurrency and max(0, fn.groupConcurrency - groupCount('running', fn, group)) or UNLIMITED
  if room == 0 or not fn.groupRate then return room end
  local allowed, reopens = rateRoom('rate:' .. fn.name .. ':' .. group, fn.groupRate, fn.groupRateSpan)
  return min(room, allowed), reopens
end
