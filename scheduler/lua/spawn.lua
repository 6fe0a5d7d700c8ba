-- Adds the next children to a batch that a running job has committed.
--
-- Arguments: the job; its lease; the batch; the offset of these in it; requests.
-- Reply: "ok", or a refusal.
return (once(function()
  refuseWhenFull()
  local id = take()
  local refusal = checkLease(id, take())
  local batch = take()
  local offset = take() + 0
  local requests = takeRequests()
  if refusal or blobMissing then return refusal or blobMissing end
  local list = 'children:' .. id .. ':' .. batch
  if call('LLEN', list) ~= offset or call('HEXISTS', 'steps:' .. id, 'unfinished:' .. batch) == 0 then return 'undone ' .. id end
  for _, request in ipairs(requests) do
    refusal = checkRequest(request.job)
    if refusal then return refusal end
  end
  local before = reserveIDs(#requests)
  for i, request in ipairs(requests) do
    local child = int(before + i)
    put('RPUSH', list, child)
    create(request, child, false)
  end
  return 'ok '
end))
