-- A worker's one round trip: it reports a batch of attempts, and claims the next.
--
-- ARGV[1] is the worker.
-- Arguments: ids, run together; their reports, in runs of a lease, a verb, a count, and that many
-- details and bodies, with effects after a run of one "succeed"; costs, as function,
-- microseconds and quick; queues; functions to skip; slots, budget and slice.
-- Reply: the records of the jobs claimed, then a summary. The summary's first line
-- is whether the queues are drained. Each other is a lease and its ids, or "!",
-- an id and why its report did not stand.

---@class Report it stands for each of its run in turn
---@field lease string
---@field verb string
---@field from integer where in ARGV the run's details and bodies start
---@field to integer and end
---@field job Job? what is known of plain jobs without reading them
---@field success string? the start of their results
---@field detail string
---@field body string
---@field effects Effects?

---@param job Job
---@param report Report
---@param outcome string
---@param runAt number?
local function archiveReport(job, report, outcome, runAt)
  if runAt then job.runAt, job.lost, job.strikes = int(runAt), nil, nil end
  archive(job, NOW .. '\t\t' .. outcome .. '\t' .. report.lease .. '\n' .. report.body)
end

--- What each verb does with a job that has left running.
---@type table<string, fun(job: Job, report: Report)>
local verbs = {}

function verbs.plain(job, report)
  report.success = report.success or 'succeeded\t' .. report.lease .. '\n'
  finish(job, 'succeeded', report.success, report.body)
end

function verbs.succeed(job, report)
  if report.detail ~= '' then
    job.output = report.detail
    call('PERSIST', 'blob:' .. job.output)
    saveJob(job)
  end
  if report.effects.commits > 0 then
    put('HSET', 'steps:' .. job.id, 'succeeded', '1')
    visitChildren(job.id, 'k')
  end
  verbs.plain(job, report)
  applyEffects(report.effects)
end

function verbs.fail(job, report) finish(job, 'failed', 'failed\t' .. report.lease .. '\n', report.body) end

function verbs.retry(job, report)
  job.failures = int((job.failures or 0) + 1)
  archiveReport(job, report, 'failed', now + report.detail)
  admit(job)
end

function verbs.defer(job, report)
  archiveReport(job, report, 'deferred', now + report.detail)
  admit(job)
end

function verbs.sleep(job, report)
  archiveReport(job, report, 'suspended', report.detail + 0)
  if job.lock then dropLock(job) end
  admit(job)
end

function verbs.await(job, report)
  archiveReport(job, report, 'suspended', now)
  if job.lock then dropLock(job) end
  if (call('HGET', 'steps:' .. job.id, 'unfinished:' .. report.detail) or '0') == '0' then return admit(job) end
  hold(job, 'c' .. report.detail)
end

function verbs.interrupt(job, report)
  archiveReport(job, report, 'interrupted')
  admit(job)
end

function verbs.release(job, report)
  local fn, claimed = functionOf(job.fn), match(report.lease, '%d+$')
  if fn.rate then
    refundRate('rate:' .. fn.name, claimed)
    stir(fn)
  end
  if fn.groupRate and job.group then refundRate('rate:' .. fn.name .. ':' .. job.group, claimed) end
  if job.lock and not job.attempts then dropLock(job) end
  if report.detail ~= '0' then
    job.runAt = int(now + report.detail)
    saveJob(job)
  end
  admit(job)
end

---@param id string
---@param report Report
---@return string? refusal the job is still running, for its worker to report again
---@return boolean? cancelled
local function settleReport(id, report)
  local lease, job = report.lease, nil
  if report.verb == 'plain' then
    job = report.job or { fn = match(lease, '^[^\t]+\t%d+\t([^\t]+)'), flag = 'p' }
    report.job, job.id, job.total = job, id, report.detail
  else
    local refusal = report.effects and not peek('cancelling', id) and checkEffects(id, report.effects)
    if refusal then return refusal end
    job = loadJob(id)
    if peek('live', id) then put('HDEL', 'live', id) end
  end
  unlease(job)
  if honourCancel(job, lease, report.body) then return nil, true end
  verbs[report.verb](job, report)
end

---@param text string
---@return string[]
local function splitIDs(text)
  local ids = {}
  for i = 1, #text / 16 do ids[i] = sub(text, 16 * i - 15, 16 * i) end
  return ids
end

---@param ids string[]
---@return Report[]
local function takeReports(ids)
  local reports, left = {}, #ids
  while left > 0 do
    local n = ARGV[taken + 3] + 0
    local report = { lease = ARGV[taken + 1], verb = ARGV[taken + 2], from = taken + 4, to = taken + 3 + 2 * n, detail = ARGV[taken + 4] }
    taken, left = report.to, left - n
    if report.verb == 'succeed' then
      report.effects = takeEffects()
      if report.detail ~= '' then expectBlob(report.detail) end
    end
    reports[#reports + 1] = report
  end
  return reports
end

local function noteCosts()
  for _ = 1, take() + 0 do
    local fn = functionOf(take())
    local cost = take() + 0
    local quick = take() == '1'
    if fn then fn.counts.cost, fn.counts.quick, fn.changed = cost, quick or nil, true end
  end
end

---@return Claim
local function takeClaim()
  local claim = { worker = ARGV[1], queues = takeList(), skip = {}, ids = {}, records = {}, lines = {} }
  local skip = takeList()
  for _, name in ipairs(skip) do claim.skip[name] = true end
  claim.skipped = #skip
  claim.slots = take() + 0
  claim.budget = take() + 0
  claim.slice = take() + 0
  return claim
end

local EXPIRED = redis.error_reply('EXPIRED the session has ended')
local exchanges, held = sessionOf(ARGV[1])
if not exchanges then return EXPIRED end

local records
local summary, replayed = once(function()
  -- Redis has lost an exchange, so it and the worker disagree on who holds what.
  if exchanges + 1 ~= ARGV[2] + 0 then return EXPIRED end
  local ids = splitIDs(take())
  local reports = takeReports(ids)
  if blobMissing then return blobMissing end
  proceedWhenFull()

  local lines = { '' }
  local leases = #ids > 0 and call('HMGET', 'leases', unpack(ids))
  local i = 0
  for _, report in ipairs(reports) do
    local stored = report.lease .. PADDING
    for at = report.from, report.to, 2 do
      i, report.detail, report.body = i + 1, ARGV[at], ARGV[at + 1]
      local refusal, cancelled = 'stale ', false
      if leases[i] == stored then refusal, cancelled = settleReport(ids[i], report) end
      if not refusal then held = held - 1 end
      if refusal or cancelled then lines[#lines + 1] = '!' .. ids[i] .. (refusal or 'cancelled ') end
    end
  end
  noteCosts()

  -- Reports are bounded by their sender; what follows has an allowance of its own.
  work = 0
  promote()
  local claim = takeClaim()
  claim.lines = lines
  local drained = claimJobs(claim)
  -- A worker that was woken, and leaves work behind, passes the token on.
  if not drained or claim.skipped > 0 then
    for _, queue in ipairs(claim.queues) do stirredQueues[queue] = true end
  end
  lines[1], records = drained and '1' or '0', claim.records
  put('HSET', 'sessions', ARGV[1], ARGV[2] .. ' ' .. int(held + #claim.ids))
  return concat(lines, '\n')
end)

if type(summary) == 'table' then return summary end
if replayed then
  records = {}
  for ids in gmatch(summary, '\n[^!][^ ]* (%d+)') do
    for _, id in ipairs(splitIDs(ids)) do records[#records + 1] = call('HGET', 'jobs', id) end
  end
end
records[#records + 1] = summary
return records
