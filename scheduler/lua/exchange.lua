-- A worker's one round trip: it reports a batch of attempts, and claims the next.
--
-- Arguments: the worker; the lane; its last exchanges; ids, run together; their reports, in runs
-- of a lease, a verb, a count, and that many details and bodies, with effects after a run of one
-- "succeed"; costs, as function, microseconds and quick; queues; functions to skip; slots, budget
-- and slice.
-- Reply: the records of the jobs claimed, then a summary. The summary's first line
-- is whether the queues are drained. Each other is a lease and its ids, or "!",
-- an id and why its report did not stand.

---@class Report it stands for each of its run in turn
---@field lease string
---@field verb string
---@field from integer where in ARGV the run's details and bodies start
---@field to integer and end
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

function verbs.plain(job, report) finish(job, 'succeeded', 'succeeded\t' .. report.lease .. '\n', report.body) end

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
  local refusal = report.effects and not peek('cancelling', id) and checkEffects(id, report.effects)
  if refusal then return refusal end
  local job = loadJob(id)
  if peek('live', id) then put('HDEL', 'live', id) end
  unlease(job)
  if honourCancel(job, report.lease, report.body) then return nil, true end
  verbs[report.verb](job, report)
end

--- Settles a run of reports: all at once if they are plain successes with nothing in the way.
---@param report Report
---@param ids string[]
---@param leases (string|false)[] theirs, as Redis has them
---@param lines string[] gets those that did not stand
---@return integer ended how many of the jobs have left running
local function settleRun(report, ids, leases, lines)
  local stored, cancelling = report.lease .. PADDING, inUse('cancelling')
  local plain = report.verb == 'plain'
  for i = 1, plain and #ids or 0 do
    if leases[i] ~= stored or cancelling and peek('cancelling', ids[i]) then plain = false end
  end
  if plain then
    local fn = functionOf(leasedFunction(report.lease))
    succeedPlain(fn, 'succeeded\t' .. report.lease .. '\n', ids, { unpack(ARGV, report.from, report.to) })
    return #ids
  end
  local ended = 0
  for i, id in ipairs(ids) do
    report.detail, report.body = ARGV[report.from + 2 * i - 2], ARGV[report.from + 2 * i - 1]
    local refusal, cancelled = 'stale ', false
    if leases[i] == stored then refusal, cancelled = settleReport(id, report) end
    if not refusal then ended = ended + 1 end
    if refusal or cancelled then lines[#lines + 1] = '!' .. id .. (refusal or 'cancelled ') end
  end
  return ended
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

local worker = take()
local lane = take()

---@param lines string[]
---@return Claim
local function takeClaim(lines)
  local claim = { worker = worker, exchange = ARGV[2] .. lane, queues = takeList(), skip = {}, records = {}, lines = lines }
  local skip = takeList()
  for _, name in ipairs(skip) do claim.skip[name] = true end
  claim.skipped = #skip
  claim.slots = take() + 0
  claim.budget = take() + 0
  claim.slice = take() + 0
  return claim
end

local EXPIRED = 'EXPIRED the session has ended'
local session = takeSession(worker)
if not session then return redis.error_reply(EXPIRED) end

local records
local summary, replayed = once(function()
  -- A copy that has outlived its receipt would claim jobs for nobody.
  if session[lane + 0] + 0 >= ARGV[2] + 0 then return redis.error_reply(EXPIRED) end
  local ids = splitIDs(take())
  local reports = takeReports(ids)
  if blobMissing then return blobMissing end
  proceedWhenFull()

  local lines = { '' }
  local leases = #ids > 0 and call('HMGET', 'leases', unpack(ids))
  local to = 0
  for _, report in ipairs(reports) do
    local from = to + 1
    to = to + (report.to - report.from + 1) / 2
    session.held = session.held - settleRun(report, { unpack(ids, from, to) }, { unpack(leases, from, to) }, lines)
  end
  noteCosts()

  -- Reports are bounded by their sender; what follows has an allowance of its own.
  work = 0
  promote()
  local claim = takeClaim(lines)
  local drained = claimJobs(claim)
  -- A worker that was woken, and leaves work behind, passes the token on.
  if not drained or claim.skipped > 0 then
    for _, queue in ipairs(claim.queues) do stirredQueues[queue] = true end
  end
  lines[1], records = drained and '1' or '0', claim.records
  session[lane + 0] = ARGV[2]
  put('HSET', 'sessions', worker, int(session.held + #records) .. ' ' .. concat(session, ' '))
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
