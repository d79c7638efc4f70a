-- Leases the most urgent work that waits for a pool.
local name, work = walk_queue(args.pool, function(_, it) return is_takeable(it) and not has_declined(args.holder, it) end)
if not name then return nil end
dequeue(name, work)
local lease = args.token .. '-' .. redis.call('HINCRBY', work_key(name), 'attempt', 1)
save(work_key(name), {state = 'running', lease = lease, worker = args.worker, holder = args.holder,
                      machine = args.machine, started_at = now, renewed_at = now, demand = 'preparing'})
redis.call('ZADD', RUNNING, now + args.lease_ms, name)
for _, id in ipairs(reported_jobs(name)) do publish(id, 'running') end
return {work = name, token = lease, purpose = work.purpose, pool = work.pool, tier = work.tier, subject = work.subject,
        restarts = work.restarts, failures = failures_of(work), has_waited = work.needs ~= nil,
        waited_seconds = (now - work.queued_at) / 1000, job_ids = redis.call('SMEMBERS', jobs_key(name)),
        reported_ids = reported_jobs(name)}
