-- How far each job has come. One that the board doesn't know is left out.
local found = {}
for _, id in ipairs(args.ids) do
  local job = load(job_key(id))
  local outcome = redis.call('GET', answer_key(id)) or (job and job.outcome)
  if outcome then
    found[id] = {outcome = outcome}
  elseif job then
    local work = load(work_key(job.work))
    found[id] = {is_running = work.state == 'running', phase = work.phase, percent = tonumber(work.percent)}
  end
end
return found
