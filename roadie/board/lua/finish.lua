-- Ends an attempt with an outcome, or with a failure that may be tried again.
local work = leased_work()
if not work then return nil end
if args.tries and may_retry(args.work, work, args.outcome.cause, args.tries) then
  local failures = redis.call('HGET', work_key(args.work), 'failed:' .. args.outcome.cause)
  release(args.work, work, true, args.rests_ms[tonumber(failures)])
  return {retried = true, to_report = {}}
end
-- The holder sends the outcome at once; the poller steps in only if it doesn't.
return {retried = false, to_report = finish_work(args.work, work, args.outcome, now + 1000)}
