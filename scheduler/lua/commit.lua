-- Commits steps of running jobs, each with its effects.
--
-- Arguments: a count; then for each the job, its lease, the step's kind, name,
-- marks and value, and effects.
-- Reply: a line for each: "ok" and the step as stored, or a refusal.
--
-- steps:<id> has "step:<name>" for each step, as kind \t time \t number \t detail.
-- The detail is when a sleep ends, or a spawn's batch and size.

---@class Commit
---@field id string
---@field lease string
---@field kind 'step'|'sleep'|'spawn'
---@field name string
---@field marks string see replay.go
---@field value string a result, milliseconds, or a number of children
---@field effects Effects

---@param commit Commit
---@return string line
local function addStep(commit)
  local id, name = commit.id, commit.name
  local refusal = checkLease(id, commit.lease) or checkEffects(id, commit.effects)
  if refusal then return refusal end
  applyEffects(commit.effects)
  local steps, detail = 'steps:' .. id, ''
  if commit.kind == 'step' then
    put('HSET', 'step-results:' .. id, name, commit.value)
  elseif commit.kind == 'sleep' then
    detail = int(now + commit.value)
  else
    local batch = int(call('HINCRBY', steps, 'batches', '1'))
    put('HSET', steps, 'unfinished:' .. batch, '0')
    detail = batch .. '\t' .. commit.value
  end
  local step = commit.kind .. '\t' .. NOW .. '\t' .. int(call('HINCRBY', steps, 'commits', '1')) .. '\t' .. detail
  put('HSET', steps, 'step:' .. name, step)
  if commit.marks ~= '' then put('HSET', steps, 'marks:' .. name, commit.marks) end
  local job = loadJob(id)
  job.stepped, job.extra = '1', int((job.extra or 0) + #name + #commit.marks + #commit.value + #step)
  saveJob(job)
  return 'ok ' .. step
end

return (once(function()
  local commits = {}
  for i = 1, take() + 0 do
    local commit = {}
    for _, field in ipairs({ 'id', 'lease', 'kind', 'name', 'marks', 'value' }) do commit[field] = take() end
    commit.effects = takeEffects()
    commits[i] = commit
  end
  if blobMissing then return blobMissing end
  proceedWhenFull()
  local lines = {}
  for i, commit in ipairs(commits) do lines[i] = addStep(commit) end
  return concat(lines, '\n')
end))
