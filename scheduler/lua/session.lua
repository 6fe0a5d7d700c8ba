-- Starts, renews or ends a worker's session. Each is the same when done twice.
--
-- Arguments: "join", "renew" or "leave"; the worker; its lease in milliseconds;
-- its description; its last exchanges; its queues.
-- Reply: milliseconds until something falls due; whether its queues have work;
-- the catalog's revision; the running jobs that have been cancelled.
local verb = take()
local worker = take()
local lease = take()
local description = take()
local session = takeSession(worker)
local queues = takeList()
proceedWhenFull()

if verb == 'leave' then
  endSession(worker, 'interrupted')
  -- It may have taken a wake-up token that it will not act on.
  for _, queue in ipairs(queues) do stirredQueues[queue] = true end
elseif verb == 'join' then
  call('HSETNX', 'sessions', worker, '0 0 0')
  put('HSET', 'workers', worker, description)
  timer(now + lease, 'worker', worker)
elseif session and call('ZSCORE', 'timers', 'worker\t' .. worker) then
  put('ZADD', 'timers', int(now + lease), 'worker\t' .. worker)
else
  return redis.error_reply('EXPIRED the session has ended')
end
conclude()

local waiting = 0
for _, queue in ipairs(queues) do waiting = waiting + call('EXISTS', 'rotation:' .. queue) end
local reply = { int(nextDue()), int(waiting), call('HGET', 'meta', 'revision') or '0' }
for i, id in ipairs(call('HKEYS', 'cancelling')) do reply[3 + i] = id end
return reply
