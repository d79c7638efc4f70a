-- Expires jobs and leases, wakes resting work, and lists what the poller has to send.
set_state({max_transfers = args.max_transfers})
if args.polled then set_state({polled_at = now}) end

for _, id in ipairs(redis.call('ZRANGEBYSCORE', DEADLINES, '-inf', now)) do
  local job = load(job_key(id))
  detach(id, job)
  settle(id, job, cjson.decode(job.expiry), now)
end

local expired = {}
-- After an outage, every holder gets one lease period to show that it is alive.
if now - number(state.awake_at) >= args.lease_ms then
  -- One at a time, since a key and its original can each take the other along.
  while true do
    local name = redis.call('ZRANGEBYSCORE', RUNNING, '-inf', now, 'LIMIT', 0, 1)[1]
    if not name then break end
    local work = load(work_key(name))
    tally('expired', work.kind)
    table.insert(expired, {work = name, worker = work.worker, job_ids = redis.call('SMEMBERS', jobs_key(name))})
    if may_retry(name, work, args.crash.cause, args.crash_tries) then
      release(name, work, true, 0)
    else
      finish_work(name, work, args.crash, now)
    end
  end
end

for _, name in ipairs(redis.call('ZRANGEBYSCORE', RESTING, '-inf', now)) do wake(name) end

local due = redis.call('ZRANGEBYSCORE', OUTBOX, '-inf', now)
local waiting, running = {}, {}
for _, id in ipairs(redis.call('ZRANGE', DEADLINES, 0, -1)) do
  local job = load(job_key(id))
  if job.reported then
    local work = load(work_key(job.work))
    local silent_ms = now - (job.told_at or job.claimed_at)
    local owes_retrying = work.state ~= 'running' and work.restarts ~= job.told_restarts and not job.forgotten
    if silent_ms >= args.keepalive_ms or owes_retrying or awaited_download(work) then table.insert(due, id) end
    if work.state == 'running' then table.insert(running, id) else waiting[id] = silent_ms / 1000 end
  end
end

return {due = due, waiting = waiting, running = running, takeable = takeable(), expired = expired}
