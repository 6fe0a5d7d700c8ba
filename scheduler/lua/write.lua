-- Changes a store from outside a job.
--
-- Arguments: a store and its writes, none of them additions.
-- Reply: empty.
return durably(function()
  local store, writes = takeWrites()
  if writes[1].op == 'delete' then proceedWhenFull() else refuseWhenFull() end
  applyWrites(store, writes)
  return ''
end)
