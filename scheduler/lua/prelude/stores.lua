-- Key-value stores. store:<name> has the values, store-keys:<name> the keys in
-- order, and store-expiry:<name> the times at which some of them end.

---@class Write
---@field op 'set'|'add'|'delete'
---@field key string
---@field value string
---@field ttl string milliseconds, or 0 for none

---@return string store
---@return Write[]
local function takeWrites()
  local store, writes = take(), {}
  for i = 1, take() + 0 do
    local write = {}
    write.op = take()
    write.key = take()
    write.value = take()
    write.ttl = take()
    writes[i] = write
  end
  return store, writes
end

--- Works out each addition, and turns it into a set that keeps the key's expiry.
---@param store string
---@param writes Write[] no two for one key
---@return string? refusal
local function checkWrites(store, writes)
  for _, write in ipairs(writes) do
    if write.op == 'add' then
      local expiry = call('ZSCORE', 'store-expiry:' .. store, write.key)
      local expired = expiry and expiry + 0 <= now
      if not expired and call('HSTRLEN', 'store:' .. store, write.key) > 17 then return 'counter ' .. write.key end
      local value = not expired and call('HGET', 'store:' .. store, write.key) or '0'
      local sum = match(value, '^%-?%d+$') and value + write.value
      if not sum or max(math.abs(value + 0), math.abs(sum)) > 9007199254740991 then return 'counter ' .. write.key end
      write.value, write.keepExpiry = int(sum), not expired
    end
  end
end

---@param store string
---@param key string
local function deleteEntry(store, key)
  put('HDEL', 'store:' .. store, key)
  put('ZREM', 'store-keys:' .. store, key)
  put('ZREM', 'store-expiry:' .. store, key)
end

---@param store string
local function armStore(store)
  local _, expiry = first('store-expiry:' .. store)
  if expiry then timer(expiry <= now and now or math.ceil(expiry / 250) * 250, 'store', store) end
end

---@param store string
---@param writes Write[] that passed checkWrites()
local function applyWrites(store, writes)
  local expiring = false
  for _, write in ipairs(writes) do
    if write.op == 'delete' then
      deleteEntry(store, write.key)
    else
      put('HSET', 'store:' .. store, write.key, write.value)
      put('ZADD', 'store-keys:' .. store, '0', write.key)
      if write.ttl ~= '0' then
        put('ZADD', 'store-expiry:' .. store, int(now + write.ttl), write.key)
        expiring = true
      elseif not write.keepExpiry then
        put('ZREM', 'store-expiry:' .. store, write.key)
      end
    end
  end
  if expiring then armStore(store) end
end
