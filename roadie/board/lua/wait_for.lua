-- Frees the slot of work that needs another song first. A job of the same rank fetches that one.
local work = leased_work()
if not work then return nil end
release(args.work, work, false, HOUR_MS)
local job = args.job
job.rank = tonumber(work.rank)
if redis.call('EXISTS', job_key(job.id)) == 0 then add_job(job) end
save(job_key(job.id), {needed_by = args.work})
save(work_key(args.work), {needs = job.id})
