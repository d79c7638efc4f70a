-- lets.dj has heard the job's outcome.
remove_job(args.id)
redis.call('SET', ended_key(args.id), 1, 'PX', ENDED_MS)
