-- Stores the logs and progress of a running attempt, in place of the last.
--
-- Arguments: the job; its lease; the attempt's body so far.
-- Reply: empty. It does nothing unless the lease is held.
local id = take()
if not checkLease(id, take()) then call('HSET', 'live', id, take()) end
return {}
