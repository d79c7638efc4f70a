local works = {}
local function show(name)
  local work = load(work_key(name))
  table.insert(works, {
    name = name, kind = work.kind, subject = work.subject, state = work.state, rank = work.rank, lease = work.lease,
    worker = work.worker, phase = work.phase, percent = tonumber(work.percent), restarts = tonumber(work.restarts),
    seconds = (now - (work.state == 'running' and work.started_at or work.queued_at)) / 1000,
    job_ids = redis.call('SMEMBERS', jobs_key(name))})
end
for _, name in ipairs(redis.call('ZRANGE', RUNNING, 0, -1)) do show(name) end
for _, kind in ipairs(KINDS) do
  for _, entry in ipairs(redis.call('ZRANGE', queue_key(kind), 0, -1)) do show(work_of_entry(entry)) end
end
for _, name in ipairs(redis.call('ZRANGE', RESTING, 0, -1)) do show(name) end

local free, ms_until_more = pace()
local allowance = {per_hour = tonumber(state.preloads_per_hour), free = free, seconds_until_more = ms_until_more / 1000}
return {pace = allowance, now = now / 1000, works = works, failures = redis.call('LRANGE', FAILURES, 0, -1), tally = load(TALLY) or {},
        unsent_outcomes = redis.call('ZCARD', OUTBOX), polled_at = state.polled_at and state.polled_at / 1000,
        party_at = state.party_at / 1000, paused_seconds = math.max(0, number(state.paused_until) - now) / 1000}
