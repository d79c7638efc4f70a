-- Leases the most urgent waiting work of a kind.
local entry = next_entry(args.kind, args.slot)
if not entry then return nil end
redis.call('ZREM', queue_key(args.kind), entry)
local name = work_of_entry(entry)
local attempt = redis.call('HINCRBY', work_key(name), 'attempt', 1)
local lease = args.token .. '-' .. attempt
save(work_key(name), {state = 'running', lease = lease, worker = args.worker, slot = args.slot, started_at = now,
                      renewed_at = now, demand = 'preparing'})
redis.call('ZADD', RUNNING, now + args.lease_ms, name)
local work = load(work_key(name))
for _, id in ipairs(reported_jobs(name)) do publish(id, 'running') end
return {work = name, token = lease, kind = args.kind, subject = work.subject, restarts = tonumber(work.restarts),
        rank = work.rank, waited_seconds = (now - work.queued_at) / 1000,
        job_ids = redis.call('SMEMBERS', jobs_key(name)),
        reported_ids = reported_jobs(name), is_paused = is_on('paused_until')}
