-- Adds one worker's latest sums to the charts.
--
-- A span is a hash with a field for each of its steps, reused as time goes round.
-- A field holds its step's number, and then the values in the order below.
--
-- Arguments: attempts, succeeded, failed, retried, total wait and longest wait
-- (both in microseconds), backlog; then for each span its key, step (ms) and steps.
-- Reply: empty.
local SUMS, LONGEST, BACKLOG = 5, 6, 7

return (once(function()
  proceedWhenFull() -- the charts never grow, and matter most when things go wrong
  local sample = {}
  for i = 1, BACKLOG do sample[i] = take() + 0 end
  while ARGV[taken + 1] do
    local key = take()
    local step = take() + 0
    local steps = take() + 0
    local number = floor(now / step)
    local field = int(number % steps)

    local old = {}
    local oldNumber, oldValues = match(call('HGET', key, field) or '', '^(%d+) (.*)$')
    if oldNumber == int(number) then
      for value in gmatch(oldValues, '%d+') do old[#old + 1] = value + 0 end
    end
    local values = {}
    -- A total wait can pass what int() holds.
    for i = 1, SUMS do values[i] = format('%.0f', sample[i] + (old[i] or 0)) end
    values[LONGEST] = int(max(sample[LONGEST], old[LONGEST] or 0))
    values[BACKLOG] = int(sample[BACKLOG])
    call('HSET', key, field, int(number) .. ' ' .. concat(values, ' '))
    call('PEXPIRE', key, int(step * steps))
  end
  return ''
end))
