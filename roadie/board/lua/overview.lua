local works = {}
local function show(name, work)
  table.insert(works, {
    name = name, purpose = work.purpose, pool = work.pool, subject = work.subject, state = work.state, tier = work.tier,
    lease = work.lease, worker = work.worker, holder = work.holder, phase = work.phase, percent = work.percent,
    restarts = work.restarts, failures = failures_of(work), job_ids = redis.call('SMEMBERS', jobs_key(name)),
    seconds = (now - (work.state == 'running' and work.started_at or work.queued_at)) / 1000})
end
for _, work in ipairs(running_work()) do show(work.name, work) end
for _, pool in ipairs(args.pools) do walk_queue(pool, show) end
for _, name in ipairs(redis.call('ZRANGE', RESTING, 0, -1)) do show(name, load(work_key(name))) end

return {now = now / 1000, works = works, failures = redis.call('LRANGE', FAILURES, 0, -1), tally = load(TALLY) or {},
        unsent_outcomes = redis.call('ZCARD', OUTBOX), polled_at = state.polled_at and state.polled_at / 1000,
        party_at = state.party_at / 1000}
