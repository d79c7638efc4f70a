-- Returns work to its queue through no fault of its own, or lets it rest first, or moves it to another pool's.
local work = leased_work()
if not work then return nil end
-- A more urgent job may have joined it since the worker decided that it must rest.
local rests = args.rest_ms > 0 and tonumber(work.tier) >= args.tier
local undoes_progress = args.starts_over and work.phase ~= nil and work.phase ~= 'starting'
work.pool = args.pool or work.pool
release(args.work, work, undoes_progress, rests and args.rest_ms or 0)
save(work_key(args.work), {postponed = rests and 1, pool = work.pool})
if not args.pool then drop_speculation(args.work) end
if args.starts_over then set_state({['made_way_at:' .. work.pool] = now}) end
