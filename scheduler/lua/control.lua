-- Cancels, retries or deletes jobs.
--
-- Arguments: the action; the states that it may apply to, between spaces; ids.
-- Reply: a line for each of the first so many ids: "done", "stopping" for a job
-- that is running, or a refusal.

---@param action string
---@param states string
---@param id string
---@return string
local function apply(action, states, id)
  local state, detail = stateOf(id)
  if not state then return 'missing ' .. id end
  if not string.find(states, state, 1, true) then return 'state ' .. state end
  local job = loadJob(id)
  if action == 'retry' then return retry(job, detail) or 'done' end
  if type(detail) == 'table' then delete(job, detail) else cancel(job, state, detail, action) end
  return state == 'running' and 'stopping' or 'done'
end

return durably(function()
  proceedWhenFull()
  local action = take()
  local states = take()
  local lines = {}
  for i, id in ipairs(takeList()) do
    lines[i] = apply(action, states, id)
    if tired() then break end
  end
  return concat(lines, '\n')
end)
