-- Makes jobs for a producer.
--
-- Arguments: requests.
-- Reply: the id before the first, which the others follow in order; then lines
-- that start with a request's index. One has the exception of a request that made
-- no job, or else the state, priority and due time of the jobs with its header
-- from there on.
return durably(function()
  local requests = takeRequests()
  refuseWhenFull()
  if blobMissing then return blobMissing end
  local before = reserveIDs(#requests)
  local lines = { int(before) }
  ---@type table<Job, string>
  local told = {}
  for i, request in ipairs(requests) do
    local exception = checkRequest(request.job) or create(request, int(before + i), true)
    local job = request.job
    if exception then
      lines[#lines + 1] = int(i) .. ' ' .. exception
    elseif job.began ~= told[job] then
      told[job] = job.began
      lines[#lines + 1] = int(i) .. ' ' .. job.began .. ' ' .. job.priority .. ' ' .. (job.runAt or '')
    end
  end
  return concat(lines, '\n')
end)
