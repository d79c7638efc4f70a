-- Extends a lease, stores the work's progress, and shows it the competition for slots, the link and the processor.
local work = leased_work()
if not work then return nil end
redis.call('ZADD', RUNNING, now + args.lease_ms, args.work)
save(work_key(args.work), {renewed_at = now, demand = args.demand, phase = args.phase or false, percent = args.percent or false})

local _, head = walk_queue(work.pool, function(_, other)
  return not is_held_back(other) and not has_declined(work.holder, other)
end)
-- A slot that has just made way needs a moment to take it, and no other should make way meanwhile.
local waiting = head and {tier = head.tier, position = head.position,
                          seconds = (now - math.max(head.queued_at, number(state['made_way_at:' .. work.pool]))) / 1000}

local running, lagging, is_beside_a_fetch = {}, 0, false
for _, other in ipairs(running_work()) do
  table.insert(running, {work = other.name, purpose = other.purpose, tier = other.tier, position = other.position,
                         sequence = other.sequence, demand = other.demand, machine = other.machine,
                         silent_seconds = (now - other.renewed_at) / 1000,
                         could_take_next = other.pool == work.pool and not (head and head['declined:' .. other.holder])})
  if other.demand == 'lagging' then lagging = lagging + 1 end
  if other.kind == 'fetch' and other.demand == 'transferring' and goes_before(other, work) then is_beside_a_fetch = true end
end

-- When two transfers lag, it is the line that has slowed down.
if args.rate then set_state({usual_rate = args.rate, usual_until = now + USUAL_RATE_MS}) end
if lagging > 1 then set_state({usual_until = false}) end

if work.kind == 'preview' and work.demand == 'transferring' and is_beside_a_fetch then
  local rest_until = math.max(now, number(state.previews_rest_until)) + REST_FACTOR * (now - work.renewed_at)
  set_state({previews_rest_until = math.min(rest_until, now + LONGEST_REST_MS)})
end

return {reported_ids = reported_jobs(args.work), running = running, next = waiting,
        removal_waits = work.publishes ~= nil and is_on('replacement_wanted_until'),
        previews_rest = is_on('previews_rest_until'), max_transfers = tonumber(state.max_transfers) or 1,
        usual_rate = is_on('usual_until') and state.usual_rate or 0}
