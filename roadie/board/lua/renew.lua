-- Extends a lease, stores the work's progress, and shows it the competition for slots and for the connection.
local work = leased_work()
if not work then return nil end
redis.call('ZADD', RUNNING, now + args.lease_ms, args.work)
save(work_key(args.work), {renewed_at = now, demand = args.demand, phase = args.phase or false, percent = args.percent or false})
if args.rate then set_state({usual_rate = args.rate}) end

local running = {}
for _, name in ipairs(redis.call('ZRANGE', RUNNING, 0, -1)) do
  local other = load(work_key(name))
  if other.kind == work.kind then
    table.insert(running, {work = name, rank = other.rank, sequence = other.sequence, demand = other.demand,
                           silent_seconds = (now - other.renewed_at) / 1000})
  end
end

local next_rank, next_since = nil, now
if takeable(work.kind) > 0 then
  local head = load(work_key(work_of_entry(redis.call('ZRANGE', queue_key(work.kind), 0, 0)[1])))
  next_rank, next_since = head.rank, head.queued_at
elseif work.kind == 'fetch' and is_on('replacement_wanted_until') then
  -- A removal needs every fetch slot empty, and preloads make way for it as for any of the owner's jobs.
  next_rank, next_since = OWNER_RANK, work.started_at
end
return {reported_ids = reported_jobs(args.work), running = running, next_rank = next_rank,
        next_waited_seconds = (now - next_since) / 1000,
        max_transfers = tonumber(state.max_transfers) or 1, usual_rate = number(state.usual_rate)}
