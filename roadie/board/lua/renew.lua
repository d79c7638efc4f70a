-- Extends a lease, stores the work's progress, and shows it the competition for slots and for the link.
local work = leased_work()
if not work then return nil end
redis.call('ZADD', RUNNING, now + args.lease_ms, args.work)
save(work_key(args.work), {renewed_at = now, link = args.link, phase = args.phase or false, percent = args.percent or false})
if args.rate then set_state({usual_rate = args.rate}) end

local running = {}
for _, name in ipairs(redis.call('ZRANGE', RUNNING, 0, -1)) do
  local other = load(work_key(name))
  if other.kind == work.kind then
    table.insert(running, {work = name, rank = other.rank, sequence = other.sequence, link = other.link,
                           silent_ms = now - other.renewed_at})
  end
end

local next_up
if takeable(work.kind) > 0 then
  local head = load(work_key(work_of_entry(redis.call('ZRANGE', queue_key(work.kind), 0, 0)[1])))
  next_up = {rank = head.rank, waited_ms = now - head.queued_at}
elseif work.kind == 'fetch' and is_on('replacement_wanted_until') then
  -- A removal needs every fetch slot empty, and preloads make way for it as for any of the owner's jobs.
  next_up = {rank = OWNER_RANK, waited_ms = now - work.started_at}
end
return {reported_ids = reported_jobs(args.work), running = running, next_up = next_up,
        max_transfers = tonumber(state.max_transfers) or 1, usual_rate = number(state.usual_rate)}
