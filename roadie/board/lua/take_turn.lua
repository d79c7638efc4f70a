-- Grants the sole right to send one report on a job, if the rules allow one now.
local job = load(job_key(args.id))
if not job or not job.reported then return nil end

-- Across an outage, holders reported without the board and could not end their turns.
local just_woke = now - number(state.awake_at) < args.report_ms
if job.turn then
  local is_in_use = number(job.turn_until) > now and redis.call('EXISTS', caller_key(job.turn)) == 1
  if is_in_use or just_woke then return nil end
end

local work = {}
if not job.outcome then
  work = load(work_key(job.work))
  if just_woke or (args.lease and work.lease ~= args.lease) then return nil end
  if now - number(job.tried_at) < args.report_ms then return nil end
elseif args.lease then
  return nil
end

save(job_key(args.id), {turn = args.caller, turn_until = now + args.turn_ms})
local shown = awaited_download(work) or work
return {job_id = args.id, outcome = job.outcome, sends = number(job.sends),
        told = {restarts = number(job.told_restarts), phase = job.told_phase, percent = tonumber(job.told_percent),
                forgotten = job.forgotten ~= nil},
        progress = {restarts = number(work.restarts), phase = shown.phase, percent = tonumber(shown.percent)}}
