-- Frees the slot of work that can't begin yet. It comes back at once if a more urgent job has joined it since.
local work = leased_work()
if not work then return nil end
local rests = tonumber(work.rank) >= args.rank
release(args.work, work, false, rests and args.rest_ms or 0)
save(work_key(args.work), {postponed = rests and 1})
