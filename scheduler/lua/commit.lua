-- Commits one step of a running job with its effects, or adds children to a batch.
--
-- Arguments: the job; its lease; then either a step's kind, name, marks and value, and
-- effects; or "children", a batch, the offset of these in it, and requests.
-- Reply: "ok" and the step as stored, or a refusal.
--
-- steps:<id> has "step:<name>" for each step, as kind \t time \t number \t detail.
-- The detail is when a sleep ends, or a spawn's batch and size.

---@param id string
---@return string|{err: string}
local function addChildren(id)
  local batch = take()
  local offset = take() + 0
  local requests = takeRequests()
  refuseWhenFull()
  if blobMissing then return blobMissing end
  local list = 'children:' .. id .. ':' .. batch
  if call('LLEN', list) ~= offset or call('HEXISTS', 'steps:' .. id, 'unfinished:' .. batch) == 0 then return 'undone ' .. id end
  for _, request in ipairs(requests) do
    local refusal = checkRequest(request.job)
    if refusal then return refusal end
  end
  local before = reserveIDs(#requests)
  for i, request in ipairs(requests) do
    local child = int(before + i)
    put('RPUSH', list, child)
    create(request, child, false)
  end
  return 'ok '
end

---@param id string
---@param kind 'step'|'sleep'|'spawn'
---@return string|{err: string}
local function addStep(id, kind)
  local name = take()
  local marks = take()
  local value = take()
  local effects = takeEffects()
  if blobMissing then return blobMissing end
  local refusal = checkEffects(id, effects)
  if refusal then return refusal end
  proceedWhenFull()
  applyEffects(effects)
  local steps, detail = 'steps:' .. id, ''
  if kind == 'step' then
    put('HSET', 'step-results:' .. id, name, value)
  elseif kind == 'sleep' then
    detail = int(now + value)
  else
    local batch = int(call('HINCRBY', steps, 'batches', '1'))
    put('HSET', steps, 'unfinished:' .. batch, '0')
    detail = batch .. '\t' .. value
  end
  local number = call('HINCRBY', steps, 'commits', '1')
  local step = kind .. '\t' .. NOW .. '\t' .. int(number) .. '\t' .. detail
  put('HSET', steps, 'step:' .. name, step)
  if marks ~= '' then put('HSET', steps, 'marks:' .. name, marks) end
  local job = loadJob(id)
  job.stepped, job.extra = '1', int((job.extra or 0) + #name + #marks + #value + #step)
  saveJob(job)
  return 'ok ' .. step
end

return (once(function()
  local id = take()
  local reply = not holdsLease(id, take()) and 'stale ' or peek('cancelling', id) and 'cancelled '
  if not reply then
    local kind = take()
    reply = kind == 'children' and addChildren(id) or addStep(id, kind)
  end
  if type(reply) == 'string' then proceedWhenFull() end
  return reply
end))
