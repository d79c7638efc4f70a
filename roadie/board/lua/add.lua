-- Puts jobs on the board, and returns the kind of each piece of work that joins a queue. A known job is left as it is.
local new_work = {}
for _, job in ipairs(args.jobs) do
  if redis.call('EXISTS', job_key(job.id), ended_key(job.id), answer_key(job.id)) == 0 then
    local key = job_key(job.id)
    save(key, {kind = job.kind, subject = job.subject, rank = job.rank, claimed_at = now,
               ['local'] = job['local'] and 1, forgotten = is_on('amnesia_until') and 1})
    if not job['local'] then set_state({party_at = now}) end
    if job.refusal then
      settle(job.id, job, job.refusal, now)
    else
      local work = load(work_key(job.work))
      if not work then
        work = {kind = job.kind, subject = job.subject, rank = job.rank, restarts = 0,
                sequence = redis.call('HINCRBY', STATE, 'sequence', 1)}
        save(work_key(job.work), work)
        enqueue(job.work, work)
        table.insert(new_work, job.kind)
      end
      save(key, {work = job.work, told_restarts = work.restarts, expiry = job.expiry and cjson.encode(job.expiry) or false})
      redis.call('ZADD', DEADLINES, job.expiry and now + job.timeout_ms or '+inf', job.id)
      redis.call('SADD', jobs_key(job.work), job.id)
      follow_jobs(job.work)
      if work.postponed and job.rank < tonumber(work.rank) then
        wake(job.work)
        table.insert(new_work, job.kind)
      end
      if not job['local'] and work.state ~= 'running' then publish(job.id, 'waiting') end
    end
  end
end
return new_work
