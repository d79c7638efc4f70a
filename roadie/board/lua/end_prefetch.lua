-- Any job that has joined the prefetch gets an attempt of its own.
local work = leased_work()
if not work then return nil end
release(args.work, work, false, 0)
drop_prefetch(args.work)
