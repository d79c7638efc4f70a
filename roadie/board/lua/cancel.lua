for _, id in ipairs(args.ids) do
  local job = load(job_key(id))
  if job then
    if job.work then
      if job.by then tally('job', job.kind, 'cancelled', 'none') end
      detach(id, job)
    end
    remove_job(id)
  end
  -- Another poller may be about to add the very job that this one was told to drop.
  redis.call('SET', ended_key(id), 1, 'PX', ENDED_MS)
end
