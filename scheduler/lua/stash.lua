-- Stores a worker's large body although memory is full, so that a backlog drains.
--
-- Arguments: the key; milliseconds to keep it unless a script adopts it; the body.
-- Reply: 1.
proceedWhenFull()
call('SET', ARGV[3], ARGV[5], 'PX', ARGV[4], 'NX')
return 1
