-- Frees the slot of work that needs other work done first. A job in the same place of the order asks for that.
local work = leased_work()
if not work then return nil end
release(args.work, work, false, HOUR_MS)
if redis.call('EXISTS', job_key(args.job.id)) == 0 then add_job(args.job) end
-- A guess may not join work that someone has asked for, so it only looks again in a moment.
if redis.call('EXISTS', job_key(args.job.id)) == 0 then return redis.call('ZADD', RESTING, now + 1000, args.work) end
save(job_key(args.job.id), {needed_by = args.work})
save(work_key(args.work), {needs = args.job.id})
follow_jobs(args.work)
