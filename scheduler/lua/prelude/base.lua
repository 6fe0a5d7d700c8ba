-- What every script starts with: its arguments, the clock, buffered writes
-- and timers.
--
-- KEYS[1] is the namespace's meta hash, whose name gives the prefix of all
-- other keys. KEYS[2] never exists. While a Cluster moves the slot, that makes
-- it answer TRYAGAIN up front, and not fail at some later key, half way through.
-- ARGV[1] and ARGV[2] are for receipts.lua.

local rcall, format, match, gmatch, sub = redis.call, string.format, string.match, string.gmatch, string.sub
local concat, floor, min, max = table.concat, math.floor, math.min, math.max

-- A later release may have migrated the namespace since this process started.
do
  local stored = rcall('HGET', KEYS[1], 'format')
  if stored and stored + 0 > FORMAT + 0 then return redis.error_reply('FORMAT ' .. stored) end
end

local PREFIX = sub(KEYS[1], 1, -5)
local clock = rcall('TIME')
local micros = clock[1] * 1000000 + clock[2]
local now = floor(micros / 1000)

--- Lua's own conversion rounds, and may use an exponent.
---@param n number
---@return string
local function int(n) return format('%d', n) end
local NOW = int(now)

local taken = 2
---@return string argument the next one
local function take()
  taken = taken + 1
  return ARGV[taken]
end

--- Takes a count, and that many arguments.
---@return string[]
local function takeList()
  local list = {}
  for i = 1, take() + 0 do list[i] = take() end
  return list
end

-- work is roughly the commands run so far. Loops stop once it passes the
-- limit, some 10 ms in, and leave the rest to a later script.
local work = 0
---@return boolean
local function tired() return work > 4000 end

---@type table<string, string[]>
local buffers = {}

---@param key string
local function flush(key)
  local buffer = buffers[key]
  buffers[key] = nil
  work = work + #buffer / 4
  rcall(unpack(buffer))
end

--- Runs a command on a key of the namespace, after any writes buffered for it.
---@param command string
---@param key string
---@param ... string|integer
local function call(command, key, ...)
  work = work + 1
  if buffers[key] then flush(key) end
  return rcall(command, PREFIX .. key, ...)
end

--- Returns the variadic write that is being put together for a key, so that a batch costs one command.
---@param command string
---@param key string
---@return string[]
local function bufferOf(command, key)
  local buffer = buffers[key]
  if buffer and buffer[1] == command and not buffer[1000] then return buffer end
  if buffer then flush(key) end
  buffer = { command, PREFIX .. key }
  buffers[key] = buffer
  return buffer
end

--- Buffers one item of a variadic write.
---@param command string
---@param key string
---@param a string
---@param b string?
local function put(command, key, a, b)
  if not buffers[key] then
    buffers[key] = { command, PREFIX .. key, a, b }
    return
  end
  local buffer = bufferOf(command, key)
  local n = #buffer
  buffer[n + 1] = a
  buffer[n + 2] = b
end

--- put() for each of some ids: alone, with a score, or with one value or a list of them.
---@param command 'HDEL'|'ZADD'|'HSET'
---@param key string
---@param ids string[] at least one, and no more than a batch
---@param with string|string[]|nil
local function putEach(command, key, ids, with)
  local buffer = bufferOf(command, key)
  local n = #buffer
  if not with then
    for i = 1, #ids do buffer[n + i] = ids[i] end
  elseif command == 'ZADD' then
    for i = 1, #ids do buffer[n + 2 * i - 1], buffer[n + 2 * i] = with, ids[i] end
  else
    local list = type(with) == 'table'
    for i = 1, #ids do buffer[n + 2 * i - 1], buffer[n + 2 * i] = ids[i], list and with[i] or with end
  end
end

---@type table<string, boolean>
local populated = {}
--- Says whether a hash that is usually absent is there, at one command a script.
---@param key string
---@return boolean
local function inUse(key)
  if populated[key] == nil then populated[key] = call('EXISTS', key) == 1 end
  return populated[key]
end

--- Reads a field of such a hash.
---@param key string
---@param field string
---@return string|false
local function peek(key, field) return inUse(key) and call('HGET', key, field) end

--- Writes a field of a hash that is read with peek().
---@param key string
---@param field string
---@param value string
local function poke(key, field, value)
  populated[key] = true
  put('HSET', key, field, value)
end

---@param key string a sorted set
---@return string? member the one with the lowest score
---@return number? score
local function first(key)
  local head = call('ZRANGE', key, '0', '0', 'WITHSCORES')
  return head[1], head[2] and head[2] + 0
end

--- Messages only hasten what a backstop would do, so one that an ACL refuses
--- must not stop a script half way.
---@param channel string
---@param message string
local function publish(channel, message) redis.pcall('PUBLISH', PREFIX .. channel, message) end

---@type fun()[]
local deferred = {}
--- Has conclude() call a function, the last one given first.
---@param action fun()
local function defer(action) deferred[#deferred + 1] = action end

local function conclude()
  for i = #deferred, 1, -1 do deferred[i]() end
  for key in pairs(buffers) do flush(key) end
end

---@type table<string, number>
local alarms = {}
--- Adds to a sorted set of due times: delayed, ticks or timers.
---@param key string
---@param at number
---@param member string
local function schedule(key, at, member)
  put('ZADD', key, int(at), member)
  alarms[key] = min(at, alarms[key] or at)
end

--- Sets a chore of sweep.lua to run at a time.
---@param at number
---@param ... string its name and arguments
local function timer(at, ...) schedule('timers', at, concat({ ... }, '\t')) end

-- Workers sleep until the head of each set, so only a new head is news.
defer(function()
  for key, at in pairs(alarms) do
    local _, head = first(key)
    if head and head >= at then publish('events', 'due ' .. int(head - now)) end
  end
end)

-- With memory full, Redis judges a script by its first write alone.
local function refuseWhenFull() rcall('HSETNX', KEYS[1], 'format', FORMAT) end
local function proceedWhenFull() rcall('DEL', KEYS[2]) end
