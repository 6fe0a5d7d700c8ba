-- Workers. Each sends its exchanges on two lanes, and numbers those of each.
-- sessions[worker] is the jobs that it holds and the last number on each lane; its
-- timer is when its lease ends. leases[id] is
--   worker \t exchange \t function \t version \t time, and padding
-- A worker's id is random and its exchanges count up, so no lease repeats.

-- Redis searches a small hash of short values from end to end, for every field of a
-- batch. Values over 64 bytes make it use a table, which saves a seventh of a job's cost.
local PADDING = '\t................................'

---@param worker string
---@return string? held nil once the session has ended
---@return string? last on the first lane
---@return string? last on the second
local function sessionOf(worker) return match(call('HGET', 'sessions', worker) or '', '^(%d+) (%d+) (%d+)$') end

--- Takes the last exchange on each lane that a worker has seen answered. If Redis
--- has lost one of those, the two disagree on who holds what, and the session is over.
---@param worker string
---@return {held: number, [1]: string, [2]: string}?
local function takeSession(worker)
  local held, one, two = sessionOf(worker)
  local seen = takeList()
  if held and one + 0 >= seen[1] + 0 and two + 0 >= seen[2] + 0 then return { one, two, held = held + 0 } end
end

---@param lease string
---@return string
local function leasedFunction(lease) return match(lease, '^[^\t]+\t%d+\t([^\t]+)') end

--- The fence: a lease counts only while the session that took it lasts.
---@param id string
---@param lease string
---@return string? refusal
local function checkLease(id, lease)
  if call('HGET', 'leases', id) ~= lease .. PADDING or not sessionOf(match(lease, '^[^\t]+')) then return 'stale ' end
  if peek('cancelling', id) then return 'cancelled ' end
end

--- Ends a session, and has a chore put back the jobs that it held.
---@param worker string
---@param outcome 'lost'|'interrupted' whether it died or left
local function endSession(worker, outcome)
  local held = sessionOf(worker)
  put('HDEL', 'sessions', worker)
  put('HDEL', 'workers', worker)
  put('ZREM', 'timers', 'worker\t' .. worker, 'worker\t' .. worker .. '\tspared')
  if held and held ~= '0' then timer(now, 'recover', worker, outcome, held, held, '0') end
end

---@return number wait milliseconds until something falls due, or -1
local function nextDue()
  local due = math.huge
  for _, key in ipairs({ 'delayed', 'timers', 'ticks' }) do
    local _, at = first(key)
    due = min(due, at or due)
  end
  return due == math.huge and -1 or max(0, due - now)
end
