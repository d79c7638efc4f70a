-- Puts jobs on the board, and returns the kind of each piece of work that joins a queue. A known job is left as it is.
local new_work = {}
for _, job in ipairs(args.jobs) do
  if redis.call('EXISTS', job_key(job.id), ended_key(job.id), answer_key(job.id)) == 0 and add_job(job) then
    table.insert(new_work, job.kind)
  end
end
return new_work
