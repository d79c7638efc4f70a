-- Any number of syncs may add tracks at once. A replacement runs alone, and with no fetch under way.
redis.call('ZREMRANGEBYSCORE', SYNCS, '-inf', now)

if args.action == 'add' then
  if is_on('replacing_until') then return false end
  redis.call('ZADD', SYNCS, now + args.hold_ms, args.token)
  redis.call('PEXPIRE', SYNCS, args.hold_ms)
  return true
end

if args.action == 'replace' then
  if is_on('replacing_until') and state.replacer ~= args.token then return false end
  -- Preloads make way, so that a gap appears. A party's fetches go on meanwhile.
  set_state({replacement_wanted_until = now + 2000})
  if redis.call('ZCARD', SYNCS) > 0 then return false end
  for _, work in ipairs(running_work()) do
    if work.publishes then return false end
  end
  set_state({replacer = args.token, replacing_until = now + args.hold_ms})
  return true
end

if args.action == 'extend' then
  if not is_on('replacing_until') or state.replacer ~= args.token then return false end
  set_state({replacing_until = now + args.hold_ms})
  return true
end

redis.call('ZREM', SYNCS, args.token)
if state.replacer == args.token then
  set_state({replacer = false, replacing_until = false, replacement_wanted_until = false})
end
return true
