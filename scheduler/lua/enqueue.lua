-- Makes jobs for a producer.
--
-- Arguments: requests.
-- Reply: the id before the first, which the others follow in order; then lines
-- that start with a request's index. One has the exception of a request that made
-- no job, or else the state, priority and due time of the jobs with its header
-- from there on.

--- Once a plain job has been ready at once, others with its header leave nothing
--- to decide. They are gathered, and stored together.
---@type table<Job, {ids: string[], records: string[]}>
local copiesOf = {}

--- Copies share a rank, so they are stored before their ids reach another millisecond.
local RUN = 250

local function storeCopies()
  for job, copies in pairs(copiesOf) do
    if copies.ids[1] then
      job.id = copies.ids[1]
      putEach('HSET', 'jobs', copies.ids, copies.records)
      makeReady(job, copies.ids)
      copies.ids, copies.records = {}, {}
    end
  end
end

---@type table<Job, string>
local told = {}

---@param request Request
---@param id string
---@return string? line for the reply, if there is news
local function enqueue(request, id)
  local job = request.job
  local exception = checkRequest(job) or create(request, id, true)
  if exception or job.began == told[job] then return exception end
  told[job] = job.began
  if job.flag == 'p' and job.began == 'ready' and not (job.watcher or functionOf(job.fn).maxQueued) then
    copiesOf[job] = { ids = {}, records = {} }
  end
  return job.began .. ' ' .. job.priority .. ' ' .. (job.runAt or '')
end

return durably(function()
  local requests = takeRequests()
  refuseWhenFull()
  if blobMissing then return blobMissing end
  local before = reserveIDs(#requests)
  local lines = { int(before) }
  for i = 1, #requests do
    if (before + i) % RUN == 0 then storeCopies() end
    local request, id = requests[i], int(before + i)
    local copies = copiesOf[request.job]
    if copies then
      local n = #copies.ids + 1
      copies.ids[n], copies.records[n] = id, request.job.header .. request.payload
    else
      local line = enqueue(request, id)
      if line then lines[#lines + 1] = int(i) .. ' ' .. line end
    end
  end
  storeCopies()
  return concat(lines, '\n')
end)
