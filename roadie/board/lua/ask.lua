-- Counts a video that YouTube is about to be asked for, or returns the seconds that a preload must wait instead.
local work = leased_work()
if work and is_preload(work.rank) then
  if is_on('paused_until') then return (state.paused_until - now) / 1000 end
  local free, ms_until_more = pace()
  if args.video and free == 0 and not redis.call('ZSCORE', ASKED, args.video) then return ms_until_more / 1000 end
end
if args.video then
  redis.call('ZADD', ASKED, now, args.video)
  redis.call('ZREMRANGEBYSCORE', ASKED, '-inf', now - HOUR_MS)
  redis.call('PEXPIRE', ASKED, HOUR_MS)
end
return 0
