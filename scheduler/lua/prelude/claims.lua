-- Handing out jobs: the best priority first, and turns among equals.

---@class Claim one worker's request for jobs, and what it has been given
---@field worker string
---@field queues string[] in order; the empty name stands for all
---@field skip table<string, boolean> functions that it does not want now
---@field skipped integer how many those are
---@field slots number jobs that it has room for
---@field budget number microseconds of CPU that it has room for
---@field slice number the most that one job counts for
---@field exchange string the lease's second field
---@field turn string[] the line of the turn that is being served
---@field records string[]
---@field lines string[] a lease and the ids that it covers, for each turn

---@param claim Claim
---@return Function? fn the one whose turn it is
---@return number? band
---@return number? rival the band of the next
local function nextFunction(claim)
  for _, queue in ipairs(claim.queues) do
    local seats = call('ZRANGE', 'rotation:' .. queue, '0', int(claim.skipped + 1), 'WITHSCORES')
    local fn, band
    for i = 1, #seats, 2 do
      if not claim.skip[seats[i]] then
        if fn then return fn, band, bandOf(seats[i + 1] + 0) end
        fn, band = functionOf(seats[i]), bandOf(seats[i + 1] + 0)
      end
    end
    if fn then return fn, band, math.huge end
  end
end

local byte = string.byte
local LOCKED = byte('l')

--- Leases a group's best jobs. Those whose lock is not free go to wait for it.
---@param claim Claim
---@param fn Function
---@param group string
---@param most number
---@param ceiling number their scores must be below this
---@param lease string as it is stored
---@return integer leased
local function leaseJobs(claim, fn, group, most, ceiling, lease)
  local ready = 'ready:' .. fn.name .. ':' .. group
  local below = ceiling == math.huge and '+inf' or '(' .. int(ceiling)
  local ids = call('ZRANGEBYSCORE', ready, '-inf', below, 'LIMIT', '0', int(most))
  if #ids == 0 then return 0 end
  local records = call('HMGET', 'jobs', unpack(ids))
  call('ZREMRANGEBYRANK', ready, '0', int(#ids - 1))
  count(fn, 'ready', -#ids)
  local leased, bytes, claimed, before = 0, 0, claim.records, #claim.records
  for i = 1, #ids do
    local id, record = ids[i], records[i]
    bytes, ids[i] = bytes + #record, nil
    if group ~= '' then put('ZREM', 'grouped:' .. fn.name, id) end
    local job = byte(record) == LOCKED and parseJob(id, record)
    if job and not takeLock(job) then
      hold(job, 'l')
    else
      leased = leased + 1
      ids[leased], claimed[before + leased] = id, record
    end
  end
  work = work + bytes / 256
  if leased == 0 then return 0 end
  putEach('HSET', 'leases', ids, lease)
  claim.turn[#claim.turn + 1] = concat(ids)
  count(fn, 'running', leased)
  if fn.rate then spendRate('rate:' .. fn.name, leased, fn.rateSpan) end
  if group ~= '' then
    countGroup('running', fn, group, leased)
    if fn.groupRate then spendRate('rate:' .. fn.name .. ':' .. group, leased, fn.groupRateSpan) end
  end
  return leased
end

--- How far a turn goes. One that has no equal goes on to its rival's priority.
---@param band number
---@param rival number
---@param most number
---@param turn number
---@return number most
---@return number ceiling
local function turnLimits(band, rival, most, turn)
  if rival > band then return most, rival end
  return min(most, turn), band + BAND
end

---@param claim Claim
---@param fn Function
---@param band number
---@param rival number
local function serveFunction(claim, fn, band, rival)
  local cost = max(1, min(fn.counts.cost or claim.slice, claim.slice))
  local room = min(claim.slots, math.ceil(claim.budget / cost), (functionRoom(fn)))
  -- A turn is one job, or a few when they are so quick that nobody waits for them.
  fn.turn = fn.turn or fn.counts.quick and math.ceil(room / 8) or 1
  local most, ceiling = turnLimits(band, rival, room, fn.turn)
  local lease = claim.worker .. '\t' .. claim.exchange .. '\t' .. fn.name .. '\t' .. int(fn.version) .. '\t' .. NOW
  local before = #claim.records
  claim.turn = { lease, ' ' }
  while most > 0 do
    local seats = call('ZRANGE', 'groups:' .. fn.name, '0', '1', 'WITHSCORES')
    local group = seats[1]
    if not group or seats[2] + 0 >= ceiling then break end
    local groupMost, groupCeiling = turnLimits(bandOf(seats[2] + 0), seats[4] and bandOf(seats[4] + 0) or math.huge, most, fn.turn)
    groupMost = min(groupMost, (groupRoom(fn, group)))
    local leased = groupMost > 0 and leaseJobs(claim, fn, group, groupMost, min(ceiling, groupCeiling), lease .. PADDING) or 0
    most = most - leased
    seatGroup(fn, group, leased > 0)
    if fn.stirred or tired() then break end
  end
  local leased = #claim.records - before
  if leased > 0 then
    claim.slots, claim.budget, fn.served = claim.slots - leased, claim.budget - leased * cost, true
    claim.lines[#claim.lines + 1] = concat(claim.turn)
  end
  stir(fn)
end

---@param claim Claim
---@return boolean drained there is nothing more for this worker
local function claimJobs(claim)
  repeat
    settle()
    local fn, band, rival = nextFunction(claim)
    if not fn then return true end
    if claim.slots <= 0 or claim.budget <= 0 then return false end
    serveFunction(claim, fn, band, rival)
  until tired()
  return false
end
