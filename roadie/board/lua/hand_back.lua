-- Returns work to the queue through no fault of its own. It counts as a restart if anything shown would be undone.
local work = leased_work()
if not work then return nil end
release(args.work, work, work.phase ~= nil and work.phase ~= 'starting', 0)
drop_prefetch(args.work)
set_state({['made_way_at:' .. work.kind] = now})
