local works = {}
local function show(name)
  local work = load(work_key(name))
  table.insert(works, {
    name = name, kind = work.kind, subject = work.subject, state = work.state, rank = work.rank, lease = work.lease,
    worker = work.worker, phase = work.phase, percent = tonumber(work.percent), restarts = tonumber(work.restarts),
    for_ms = now - (work.state == 'running' and work.started_at or work.queued_at),
    job_ids = redis.call('SMEMBERS', jobs_key(name))})
end
for _, name in ipairs(redis.call('ZRANGE', RUNNING, 0, -1)) do show(name) end
for _, kind in ipairs(KINDS) do
  for _, entry in ipairs(redis.call('ZRANGE', queue_key(kind), 0, -1)) do show(work_of_entry(entry)) end
end
for _, name in ipairs(redis.call('ZRANGE', RESTING, 0, -1)) do show(name) end

return {now = now, works = works, failures = redis.call('LRANGE', FAILURES, 0, -1), tally = load(TALLY) or {},
        unsent_outcomes = redis.call('ZCARD', OUTBOX), polled_at = tonumber(state.polled_at),
        party_at = tonumber(state.party_at), paused_ms = math.max(0, number(state.paused_until) - now)}
