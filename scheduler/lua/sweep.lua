-- Does one short stint of whatever has fallen due: chores, and delayed jobs.
-- Each change takes its own timer with it, so a second run does no harm.
--
-- Arguments: none.
-- Reply: the time; milliseconds until more falls due; whether chores are left;
-- then the name and tick of each trigger that is due.

--- Each chore is called with the fields of its timer, which is already removed.
---@type table<string, fun(...: string)>
local chores = {}

---@type number how long ago the chore that is running fell due
local overdue

--- If nobody swept for a while, Redis may have been away. A worker that is alive
--- then gets a moment to sign off, so that its jobs are not blamed for a death.
function chores.worker(worker, spared)
  if spared or overdue < 1000 then return endSession(worker, 'lost') end
  timer(now + 2000, 'worker', worker, 'spared')
end

-- A job that has lost two workers is run alone from then on, so that a further
-- loss is its own doing. Three of those fail it.
local SUSPECT, STRIKES = 2, 3

---@param id string
---@param lease string
---@param outcome string
---@param alone boolean
local function recoverJob(id, lease, outcome, alone)
  local job = loadJob(id)
  local body = peek('live', id) or EMPTY_BODY
  put('HDEL', 'live', id)
  unlease(job)
  if honourCancel(job, lease, body) then return end
  local attempt = outcome .. '\t' .. lease .. '\n'
  if outcome == 'lost' then
    if alone and (job.lost or 0) + 0 >= SUSPECT then job.strikes = int((job.strikes or 0) + 1) end
    job.lost = int((job.lost or 0) + 1)
    if (job.strikes or 0) + 0 >= STRIKES then return finish(job, 'failed', attempt, body) end
  end
  archive(job, NOW .. '\t\t' .. attempt .. body)
  admit(job)
end

function chores.recover(worker, outcome, held, left, cursor)
  local scan = call('HSCAN', 'leases', cursor, 'COUNT', '200')
  local fields, owner, before = scan[2], worker .. '\t', left + 0
  left = before
  work = work + #fields / 2
  for i = 1, #fields, 2 do
    if sub(fields[i + 1], 1, #owner) == owner then
      if left < before and tired() then
        scan[1] = cursor
        break
      end
      recoverJob(fields[i], fields[i + 1], outcome, held == '1')
      left = left - 1
    end
  end
  if left > 0 and (scan[1] ~= '0' or left < before) then timer(now, 'recover', worker, outcome, held, int(left), scan[1]) end
end

function chores.retention(name)
  local fn = functionOf(name)
  if not fn then return end
  trim(fn, 'kept', fn.keep)
  trim(fn, 'kept-failed', fn.keepFailed)
  fn.rearm, fn.changed = true, true
end

chores.overdue = expireOverdue

function chores.key(name, key)
  local ends = sub(call('HGET', 'keys:' .. name, key) or '', 17)
  if ends ~= '' and ends + 0 <= now then put('HDEL', 'keys:' .. name, key) end
end

function chores.store(store)
  for _, key in ipairs(call('ZRANGEBYSCORE', 'store-expiry:' .. store, '-inf', NOW, 'LIMIT', '0', '500')) do
    deleteEntry(store, key)
  end
  armStore(store)
end

function chores.seat(name, group)
  local fn = functionOf(name)
  work = work + 10
  if fn then stir(fn, group) end
end

--- Makes a chore that empties <kind>:<function> in chunks. The set is first moved
--- aside, as visiting a member may put it back.
---@param kind string
---@param visit fun(name: string, member: string)
local function passOver(kind, visit)
  chores[kind] = function(name, begun)
    local set, aside = kind .. ':' .. name, kind .. '-aside:' .. name
    if not begun then
      if call('EXISTS', set) == 0 then return end
      if call('RENAMENX', set, PREFIX .. aside) == 0 then return timer(now + 10, kind, name) end
    end
    repeat
      local member = call('SPOP', aside)
      if not member then return end
      visit(name, member)
    until tired()
    timer(now, kind, name, 'begun')
  end
end

-- Groups that were at a limit get another look after a deploy.
passOver('parked', chores.seat)

passOver('contested', function(_, lock)
  if not holderOf(lock) then offerLock(lock) end
end)

--- Tells the jobs that were to run after another how it ended.
function chores.dependents(set, other, state)
  repeat
    local id = call('SPOP', set)
    if not id then return end
    local reason = call('HGET', 'holds', id)
    local rest, found = string.gsub(reason or '', other, '')
    if found > 0 then
      local job = loadJob(id)
      if state ~= 'succeeded' then
        withdraw(job, 'waiting', reason)
        failAfter(job, other, state)
      elseif match(rest, '%d') then
        put('HSET', 'holds', id, rest)
      else
        unhold(job, 'waiting')
        admit(job)
      end
    end
  until tired()
  timer(now, 'dependents', set, other, state)
end

---@param id string
---@param actions string see visitChildren()
local function visitChild(id, actions)
  local state, detail = stateOf(id)
  if not state then return end
  if type(detail) ~= 'table' then
    if match(actions, 'c') then cancel(loadJob(id), state, detail, 'cancel') end
  elseif actions == 'r' then
    if state == 'cancelled' then retry(loadJob(id), detail) end
  elseif match(actions, 'k') then
    local name = functionNameOf(id)
    local set = (state == 'failed' and 'kept-failed:' or 'kept:') .. name
    local retained = call('ZSCORE', set, id .. detail.tag) or call('ZSCORE', 'timers', 'overdue\t' .. id)
    if not retained then keep(functionOf(name), id, state, detail.tag, detail.time) end
  end
end

--- Goes through a job's batches of children, from the last to the first.
function chores.children(parent, actions, batch, offset)
  local list = 'children:' .. parent .. ':' .. batch
  local ids = call('LRANGE', list, offset, int(offset + 499))
  for i, id in ipairs(ids) do
    visitChild(id, actions)
    if i == 500 or tired() then return timer(now, 'children', parent, actions, batch, int(offset + i)) end
  end
  if match(actions, 'f') then call('UNLINK', list) end
  if batch ~= '1' then return timer(now, 'children', parent, actions, int(batch - 1), '0') end
  if actions == 'r' and call('HGET', 'holds', parent) == 'r' then
    local job = loadJob(parent)
    unhold(job, 'waiting')
    admit(job)
  end
end

proceedWhenFull()
promote()
local left = false
repeat
  local chore, due = first('timers')
  left = chore and due <= now
  if not left then break end
  overdue = now - due
  call('ZREM', 'timers', chore)
  local fields = {}
  for field in gmatch(chore .. '\t', '([^\t]*)\t') do fields[#fields + 1] = field end
  chores[fields[1]](unpack(fields, 2))
until tired()
conclude()

local reply = { NOW, int(nextDue()), left and '1' or '0' }
for i, field in ipairs(call('ZRANGEBYSCORE', 'ticks', '-inf', NOW, 'WITHSCORES', 'LIMIT', '0', '250')) do
  reply[3 + i] = i % 2 == 0 and int(field + 0) or field
end
return reply
