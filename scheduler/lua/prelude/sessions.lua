-- Workers. sessions[worker] is the number of its last exchange and the jobs that
-- it holds; its timer is when its lease ends. leases[id] is
--   worker \t exchange \t function \t version \t time, and padding
-- A worker's id is random and its exchanges count up, so no lease repeats.

-- Redis searches a small hash of short values from end to end, for every field of a
-- batch. Values over 64 bytes make it use a table, which saves a seventh of a job's cost.
local PADDING = '\t................................'

---@param worker string
---@return number? exchanges nil once the session has ended
---@return number? held
local function sessionOf(worker)
  local exchanges, held = match(call('HGET', 'sessions', worker) or '', '^(%d+) (%d+)$')
  if exchanges then return exchanges + 0, held + 0 end
end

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
  local _, held = sessionOf(worker)
  put('HDEL', 'sessions', worker)
  put('HDEL', 'workers', worker)
  put('ZREM', 'timers', 'worker\t' .. worker, 'worker\t' .. worker .. '\tspared')
  if held and held > 0 then timer(now, 'recover', worker, outcome, int(held), int(held), '0') end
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
