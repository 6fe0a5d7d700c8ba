-- What a handler wrote and enqueued, which commits with a step or with its
-- success: all of it, or none.

---@class Effects
---@field commits number how many steps the worker knows that the job has
---@field store string
---@field writes Write[]
---@field requests Request[]

---@return Effects
local function takeEffects()
  local effects = { commits = take() + 0 }
  effects.store, effects.writes = takeWrites()
  effects.requests = takeRequests()
  return effects
end

---@param id string
---@param effects Effects
---@return string? refusal
local function checkEffects(id, effects)
  -- A failover has undone a step, so the attempt rests on writes that are gone.
  if effects.commits > 0 and (call('HGET', 'steps:' .. id, 'commits') or 0) + 0 ~= effects.commits then return 'undone ' .. id end
  for _, request in ipairs(effects.requests) do
    local refusal = checkRequest(request.job)
    if refusal then return refusal end
  end
  return checkWrites(effects.store, effects.writes)
end

---@param effects Effects that passed checkEffects()
local function applyEffects(effects)
  applyWrites(effects.store, effects.writes)
  if #effects.requests == 0 then return end
  local before = reserveIDs(#effects.requests)
  for i, request in ipairs(effects.requests) do create(request, int(before + i), false) end
end
