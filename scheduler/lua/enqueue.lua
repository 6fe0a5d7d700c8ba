-- Makes jobs for a producer.
--
-- Arguments: requests.
-- Reply: the id before the first, which the others follow in order; then lines
-- that start with a request's index. One has the exception of a request that made
-- no job, or else the state, priority and due time of the jobs from there on.
return durably(function()
  local requests = takeRequests()
  refuseWhenFull()
  if blobMissing then return blobMissing end
  local before = reserveIDs(#requests)
  local lines = { int(before) }
  local began, priority, runAt
  for i, request in ipairs(requests) do
    local exception = checkRequest(request.job) or create(request, int(before + i), true)
    local job = request.job
    if exception then
      lines[#lines + 1] = i .. ' ' .. exception
    elseif job.began ~= began or job.priority ~= priority or job.runAt ~= runAt then
      began, priority, runAt = job.began, job.priority, job.runAt
      lines[#lines + 1] = i .. ' ' .. began .. ' ' .. priority .. ' ' .. (runAt or '')
    end
  end
  return concat(lines, '\n')
end)
