-- Changes functions and triggers: all the edits, or none. The sender worked them
-- out from one revision of the catalog, and starts again if that has moved on.
--
-- Arguments: the revision, or empty for edits that hold on any; modules that must
-- be stored; a count; then each edit's name and a list of its arguments.
-- Reply: "ok", or "changed".

---@type table<string, number>
local references = {}

---@type table<string, fun(...: string)>
local edits = {}

function edits.version(name, number, module, description)
  put('HSET', 'versions:' .. name, number, description)
  put('HSET', 'last-versions', name, number)
  references[module] = (references[module] or 0) + 1
end

function edits.prune(name, number, module)
  put('HDEL', 'versions:' .. name, number)
  references[module] = (references[module] or 0) - 1
end

function edits.activate(name, policy, description)
  local old, fn = functionOf(name), cjson.decode(policy)
  fn.name, fn.changed = name, true
  fn.counts = old and old.counts or {
    scheduled = 0, waiting = 0, ready = 0, running = 0, succeeded = 0, failed = 0, cancelled = 0,
    kept = 0, keptBytes = 0, failedBytes = 0,
  }
  fn.counts.cost, fn.counts.quick, fn.counts.deleting = nil, nil, nil
  loaded[name] = fn
  put('HSET', 'policies', name, policy)
  put('HSET', 'functions', name, description)
  if not old then return end
  fn.rearm = true
  if fn.counts.ready == 0 then return end
  if old.queue ~= fn.queue then unseatFunction(old) end
  stir(fn)
  if fn.groupConcurrency or fn.groupRate then reviewLocks(fn) end
  if call('EXISTS', 'parked:' .. name) == 1 then timer(now, 'parked', name) end
end

--- Sets or clears paused or deleting.
function edits.flag(name, flag, value)
  local fn = functionOf(name)
  if not fn then return end
  fn.counts[flag], fn.changed = value == '1' or nil, true
  stir(fn)
end

--- Removes a function that is flagged as deleting, and has no jobs left.
function edits.remove(name)
  unseatFunction(functionOf(name))
  loaded[name] = false
  for _, key in ipairs({ 'policies', 'functions', 'counts' }) do put('HDEL', key, name) end
  for _, key in ipairs({ 'keys:', 'rate:', 'parked:', 'contested:' }) do call('UNLINK', key .. name) end
  put('ZREM', 'timers', 'retention\t' .. name, 'contested\t' .. name)
end

---@param tick string the next one; "same" to leave it, or empty for none
function edits.trigger(name, definition, tick)
  put('HSET', 'triggers', name, definition)
  if tick == '' then put('ZREM', 'ticks', name) elseif tick ~= 'same' then schedule('ticks', tick + 0, name) end
end

function edits.untrigger(name)
  put('HDEL', 'triggers', name)
  put('ZREM', 'ticks', name)
  call('UNLINK', 'trigger:' .. name, PREFIX .. 'fired:' .. name, PREFIX .. 'outcomes:' .. name)
end

function edits.pauseTrigger(name, paused)
  if paused == '1' then put('HSET', 'trigger:' .. name, 'paused', '1') else put('HDEL', 'trigger:' .. name, 'paused') end
end

return durably(function()
  local revision = take()
  local modules = takeList()
  if #modules > 0 then refuseWhenFull() else proceedWhenFull() end
  if revision ~= '' and revision ~= (call('HGET', 'meta', 'revision') or '0') then return 'changed' end
  for _, module in ipairs(modules) do
    if call('EXISTS', 'module:' .. module) == 0 then return redis.error_reply('NOBLOB a module is not stored') end
  end
  for _ = 1, take() + 0 do
    local edit = edits[take()]
    edit(unpack(takeList()))
  end
  for module, change in pairs(references) do
    if call('HINCRBY', 'module-references', module, int(change)) > 0 then
      call('PERSIST', 'module:' .. module)
    else
      put('HDEL', 'module-references', module)
      call('UNLINK', 'module:' .. module)
    end
  end
  if revision == '' then return 'ok' end -- nothing that a plan or a worker relies on has changed
  call('HSETNX', 'meta', 'format', FORMAT)
  -- A time and not a count, so that it does not repeat if Redis loses writes.
  local next = int(max(micros, (call('HGET', 'meta', 'revision') or 0) + 1))
  call('HSET', 'meta', 'revision', next)
  publish('events', 'catalog ' .. next)
  return 'ok'
end)
