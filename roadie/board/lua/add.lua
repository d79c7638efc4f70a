-- Puts jobs on the board. A known job is left as it is.
for _, job in ipairs(args.jobs) do
  if redis.call('EXISTS', job_key(job.id), ended_key(job.id), answer_key(job.id)) == 0 then add_job(job) end
end
return takeable()
