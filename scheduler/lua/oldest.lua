-- Says how long ready jobs have waited.
--
-- Arguments: functions.
-- Reply: for each of the first so many, when the first-enqueued of its ready jobs
-- became due, or 0. It looks through the 50 highest priorities in use.
local reply = {}
for i, name in ipairs(takeList()) do
  local oldest = first('grouped:' .. name)
  local key = 'ready:' .. name .. ':'
  local head = call('ZRANGE', key, '0', '0', 'WITHSCORES')
  for _ = 1, 50 do
    if not head[1] then break end
    if not oldest or head[1] + 0 < oldest + 0 then oldest = head[1] end
    head = call('ZRANGEBYSCORE', key, int(bandOf(head[2] + 0) + BAND), '+inf', 'WITHSCORES', 'LIMIT', '0', '1')
  end
  reply[i] = oldest and int(max(sub(oldest, 1, 13) + 0, (loadJob(oldest).runAt or 0) + 0)) or '0'
  if tired() then break end
end
return reply
