-- Extends a lease, stores the work's progress, and shows it the competition for slots, the link and the processor.
local work = leased_work()
if not work then return nil end
if is_prefetch(work.rank) then
  local newer = redis.call('ZCOUNT', queue_key('fetch'), PREFETCH_RANK, '(' .. work.rank)
  if is_on('paused_until') or (newer > 0 and args.demand ~= 'finished') then return drop_prefetch(args.work) end
end
redis.call('ZADD', RUNNING, now + args.lease_ms, args.work)
save(work_key(args.work), {renewed_at = now, demand = args.demand, phase = args.phase or false, percent = args.percent or false})

local next_rank, next_since, head = nil, now, {}
local entry = next_entry(work.kind, work.slot)
if entry then
  head = load(work_key(work_of_entry(entry)))
  -- A slot that has just made way needs a moment to take it, and no other should make way meanwhile.
  next_rank, next_since = head.rank, math.max(head.queued_at, number(state['made_way_at:' .. work.kind]))
elseif work.kind == 'fetch' and is_on('replacement_wanted_until') then
  -- A removal needs every fetch slot empty, and preloads make way for it as for any of the owner's jobs.
  next_rank, next_since = OWNER_RANK, work.started_at
end

local running, lagging, is_beside_a_fetch = {}, 0, false
for _, name in ipairs(redis.call('ZRANGE', RUNNING, 0, -1)) do
  local other = load(work_key(name))
  table.insert(running, {work = name, kind = other.kind, rank = other.rank, sequence = other.sequence, demand = other.demand,
                         host = string.match(other.worker, '[^@]*$'), silent_seconds = (now - other.renewed_at) / 1000,
                         could_take_next = other.kind == work.kind and not head['declined:' .. other.slot]})
  if other.demand == 'lagging' then lagging = lagging + 1 end
  if other.kind == 'fetch' and other.demand == 'transferring' and tonumber(other.rank) < tonumber(work.rank) then
    is_beside_a_fetch = true
  end
end

-- When two transfers lag, it is the line that has slowed down.
if args.rate then set_state({usual_rate = args.rate, usual_until = now + USUAL_RATE_MS}) end
if lagging > 1 then set_state({usual_until = false}) end

if work.kind == 'preview' and work.demand == 'transferring' and is_beside_a_fetch then
  local rest_until = math.max(now, number(state.previews_rest_until)) + REST_FACTOR * (now - work.renewed_at)
  set_state({previews_rest_until = math.min(rest_until, now + LONGEST_REST_MS)})
end

return {reported_ids = reported_jobs(args.work), running = running, next_rank = next_rank,
        next_waited_seconds = (now - next_since) / 1000, previews_rest = is_on('previews_rest_until'),
        max_transfers = tonumber(state.max_transfers) or 1, usual_rate = is_on('usual_until') and state.usual_rate or 0}
