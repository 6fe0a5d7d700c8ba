-- Starts, renews or ends a client's wait for jobs. It is the same when done twice.
--
-- Arguments: the client; ids to watch; ids that it has done with.
-- Reply: those to watch that have finished or do not exist.
proceedWhenFull()
local client = take()
local over = {}
for _, id in ipairs(takeList()) do
  local exists = call('HEXISTS', 'jobs', id) == 1
  if exists then setWatcher(id, client, true) end
  if not exists or call('HEXISTS', 'results', id) == 1 then over[#over + 1] = id end
end
for _, id in ipairs(takeList()) do
  if not setWatcher(id, client, false) and call('ZREM', 'timers', 'overdue\t' .. id) == 1 then expireOverdue(id) end
end
conclude()
return over
