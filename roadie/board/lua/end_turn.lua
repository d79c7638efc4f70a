-- Spacing counts from here, when the report has surely arrived, and also after one that only may have.
local key = job_key(args.id)
if redis.call('HGET', key, 'turn') ~= args.caller then return nil end
save(key, {turn = false, turn_until = false})
if args.resend_ms then
  redis.call('HINCRBY', key, 'sends', 1)
  redis.call('ZADD', OUTBOX, now + args.resend_ms, args.id)
elseif args.told then
  save(key, {tried_at = now, told_at = now, told_restarts = args.told.restarts, told_phase = args.told.phase or false,
             told_percent = args.told.percent or false})
else
  save(key, {tried_at = now})
end
