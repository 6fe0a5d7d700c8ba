-- Finds the newest jobs below an id. Each function is read at one instant, so a
-- job that changes state is still listed once.
--
-- Arguments: the id to stay below; the id to stay above; how many; states; functions.
-- Reply: how many of the functions it got through, then ids, newest first.
local below = take()
local above = take() + 0
local limit = take() + 0
local states = takeList()

---@type number[]
local best = {}

local function cut()
  table.sort(best, function(a, b) return a > b end)
  best = { unpack(best, 1, min(#best, limit)) }
  above = best[limit] or above
  work = work + #best / 2
end

---@param ids string[]
local function consider(ids)
  work = work + #ids / 4
  for _, text in ipairs(ids) do
    local id = text + 0
    if id > above and id < below + 0 then best[#best + 1] = id end
  end
  if #best >= 2 * limit then cut() end
end

---@param key string
local function scanIndex(key)
  consider(call('ZREVRANGEBYLEX', key, '(' .. below, '(' .. format('%016d', above), 'LIMIT', '0', int(limit)))
end

--- A ready set is in order of id only within each band. Those with the newest
--- jobs go first, after which the rest have little to add.
---@param key string
local function scanBands(key)
  local bands, latest = {}, sub(below, 1, 13) + 0
  local _, score = first(key)
  while score do
    local band = bandOf(score + 0)
    local top = call('ZREVRANGEBYSCORE', key, int(band + min(BAND - 1, latest)), int(band), 'WITHSCORES', 'LIMIT', '0', '1')[2]
    if top then bands[#bands + 1] = { band = band, newest = top - band } end
    score = call('ZRANGEBYSCORE', key, int(band + BAND), '+inf', 'WITHSCORES', 'LIMIT', '0', '1')[2]
  end
  table.sort(bands, function(a, b) return a.newest > b.newest end)
  for _, each in ipairs(bands) do
    local earliest, top = floor(above / 1000), int(each.band + each.newest)
    if each.newest < earliest then return end
    local most = limit + (each.newest == latest and call('ZCOUNT', key, top, top) or 0)
    consider(call('ZREVRANGEBYSCORE', key, top, int(each.band + earliest), 'LIMIT', '0', int(most)))
  end
end

---@type table<string, string[]>?
local running
---@param name string
local function scanLeases(name)
  if not running then
    running = {}
    local fields = call('HGETALL', 'leases')
    for i = 1, #fields, 2 do
      local owner = leasedFunction(fields[i + 1])
      local ids = running[owner] or {}
      ids[#ids + 1] = fields[i]
      running[owner] = ids
    end
  end
  consider(running[name] or {})
end

local done = 0
for _, name in ipairs(takeList()) do
  local counts = cjson.decode(call('HGET', 'counts', name) or '{}')
  for _, state in ipairs(states) do
    if (counts[state] or 0) > 0 then
      if state == 'running' then
        scanLeases(name)
      elseif state == 'ready' then
        scanIndex('grouped:' .. name)
        scanBands('ready:' .. name .. ':')
      else
        scanIndex(state .. ':' .. name)
      end
    end
  end
  done = done + 1
  if tired() then break end
end

cut()
local reply = { int(done) }
for i, id in ipairs(best) do reply[i + 1] = int(id) end
return reply
