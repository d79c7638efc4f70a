-- Runs before every script. The board's keys are spelled here and nowhere else.
-- Times are milliseconds on Redis's clock, because the machines' clocks may differ.

local args = cjson.decode(ARGV[1])
local clock = redis.call('TIME')
local lead = tonumber(redis.call('GET', args.clock_lead)) or 0
local now = clock[1] * 1000 + math.floor(clock[2] / 1000) + lead

local STATE = 'roadie:board:state'        -- hash: what the whole board shares
local SYNCS = 'roadie:board:syncs'        -- syncs under way, by when they must have ended
local TALLY = 'roadie:board:tally'        -- hash: how jobs and leases ended
local FAILURES = 'roadie:board:failures'  -- list: the latest failures
local DEADLINES = 'roadie:jobs:deadlines' -- jobs without an outcome, by when they expire
local OUTBOX = 'roadie:jobs:outbox'       -- jobs with an outcome, by when to send it next
local RUNNING = 'roadie:work:running'     -- work, by when its lease ends
local RESTING = 'roadie:work:resting'     -- work, by when it may be tried again
local function job_key(id) return 'roadie:jobs:job:' .. id end
local function ended_key(id) return 'roadie:jobs:ended:' .. id end
local function answer_key(id) return 'roadie:jobs:answer:' .. id end
local function work_key(name) return 'roadie:work:named:' .. name end
local function jobs_key(name) return 'roadie:work:jobs-of:' .. name end
local function queue_key(pool, tier) return 'roadie:work:queue:' .. pool .. ':' .. tier end
local function caller_key(name) return 'roadie:board:caller:' .. name end

-- A job brings these facts from the table of work, and its work takes them from its most urgent job.
local PLACE = {'tier', 'position', 'background'}
local PURPOSE = {'purpose', 'pipeline', 'by', 'speculative', 'publishes'}

-- Long enough to outlast a poll in flight, and shorter than the minute after which lets.dj really asks again.
local ENDED_MS = 30000
local ANSWER_MS = 600000
local HOUR_MS = 3600000
-- lets.dj hands a forgotten job out again a minute after its last report.
local AMNESIA_MS = 90000
local USUAL_RATE_MS = 600000
-- Previews get one part in so many of the time beside a party's fetch, and half of the link while they do.
local REST_FACTOR, LONGEST_REST_MS = 7, 11000

local function load(key)
  local flat = redis.call('HGETALL', key)
  if #flat == 0 then return nil end
  local record = {}
  for i = 1, #flat, 2 do record[flat[i]] = flat[i + 1] end
  return record
end

-- Sets the given fields; false deletes one.
local function save(key, fields)
  for name, value in pairs(fields) do
    if value == false then redis.call('HDEL', key, name) else redis.call('HSET', key, name, value) end
  end
end

local function number(text) return tonumber(text) or 0 end

local state = load(STATE) or {}
local function set_state(fields)
  save(STATE, fields)
  for name, value in pairs(fields) do state[name] = value or nil end
end

-- The board's time never runs backwards. A gap between calls means that Redis was away and nobody could renew
-- anything, or that a clock which was set back has been put right.
local gap = now - (state.pulse_at or now)
if gap < 0 or gap > args.lease_ms / 2 then
  local shift = math.min(gap, lead)
  now = now - shift
  if shift ~= 0 then redis.call('SET', args.clock_lead, string.format('%d', lead - shift)) end
  set_state({awake_at = now})
end
if now - number(state.pulse_at) > 100 then set_state({pulse_at = now}) end

-- A caller that knew another epoch has outlived the board's data.
if not state.epoch then set_state({epoch = clock[1] .. '.' .. clock[2], born_at = now, party_at = now}) end
if args.epoch and args.epoch ~= state.epoch and not state.amnesia_until then
  set_state({amnesia_until = state.born_at + AMNESIA_MS, awake_at = now})
end

-- A process that has made no call for a lease period is dead or frozen, and its turns are free again.
redis.call('SET', caller_key(args.caller), 1, 'PX', args.lease_ms)

-- Tells the pollers that a job is now waiting, running or ended. A Redis user may be denied channels.
local function publish(id, job_state)
  redis.pcall('PUBLISH', args.channel, cjson.encode({epoch = state.epoch, id = id, state = job_state}))
end

local function is_on(field) return number(state[field]) > now end

local function facts(record, names)
  local picked = {}
  for _, name in ipairs(names) do picked[name] = record[name] or false end
  return picked
end

local function goes_before(one, other)
  if one.tier ~= other.tier then return tonumber(one.tier) < tonumber(other.tier) end
  return tonumber(one.position) < tonumber(other.position)
end

local function tally(...) redis.call('HINCRBY', TALLY, table.concat({...}, ' '), 1) end

-- Work of equal position goes oldest first, since a sorted set breaks ties by name.
local function queue_entry(name, work) return string.format('%016d|%s', work.sequence, name) end
local function work_of_entry(entry) return string.sub(entry, 18) end

local function enqueue(name, work)
  save(work_key(name), {state = 'waiting', queued_at = now, postponed = false})
  redis.call('ZADD', queue_key(work.pool, work.tier), work.position, queue_entry(name, work))
end

local function dequeue(name, work) redis.call('ZREM', queue_key(work.pool, work.tier), queue_entry(name, work)) end

-- Calls `visit` with each piece of work that waits for a pool, in order, until that returns something.
local function walk_queue(pool, visit)
  for _, tier in ipairs(args.tiers) do
    for place = 0, redis.call('ZCARD', queue_key(pool, tier)) - 1 do
      local name = work_of_entry(redis.call('ZRANGE', queue_key(pool, tier), place, place)[1])
      local work = load(work_key(name))
      if visit(name, work) then return name, work end
    end
  end
end

local function remove_job(id)
  publish(id, 'ended')
  redis.call('DEL', job_key(id))
  redis.call('ZREM', DEADLINES, id)
  redis.call('ZREM', OUTBOX, id)
end

local detach, finish_work

local function delete_work(name, work)
  local needed = work.needs and load(job_key(work.needs))
  if needed then
    detach(work.needs, needed)
    remove_job(work.needs)
  end
  dequeue(name, work)
  redis.call('ZREM', RUNNING, name)
  redis.call('ZREM', RESTING, name)
  redis.call('DEL', work_key(name), jobs_key(name))
end

local function wake(name)
  if redis.call('ZREM', RESTING, name) == 1 then enqueue(name, load(work_key(name))) end
end

-- Work takes its most urgent job's place and purpose, and goes when its last job does.
local function follow_jobs(name)
  local work = load(work_key(name))
  local best
  for _, id in ipairs(redis.call('SMEMBERS', jobs_key(name))) do
    local job = load(job_key(id))
    if not best or goes_before(job, best) then best = job end
  end
  if not best then return delete_work(name, work) end
  save(work_key(name), facts(best, PLACE))
  save(work_key(name), facts(best, PURPOSE))
  -- A singer inherits neither the hours that a preload has waited nor the tries that it has used up.
  if work.background and not best.background then
    save(work_key(name), {queued_at = now})
    for field in pairs(work) do
      if string.find(field, '^failed:') then redis.call('HDEL', work_key(name), field) end
    end
  end
  if work.state == 'waiting' then
    dequeue(name, work)
    redis.call('ZADD', queue_key(work.pool, best.tier), best.position, queue_entry(name, work))
  end
  if work.postponed and goes_before(best, work) then wake(name) end
  local needed = work.needs and load(job_key(work.needs))
  if needed then
    save(job_key(work.needs), facts(best, PLACE))
    if needed.pipeline == best.pipeline then save(job_key(work.needs), facts(best, PURPOSE)) end
    follow_jobs(needed.work)
  end
end

function detach(id, job)
  redis.call('SREM', jobs_key(job.work), id)
  if job.needed_by then wake(job.needed_by) end
  follow_jobs(job.work)
end

-- Gives a job its one outcome: {text, state, cause, error}.
local function settle(id, job, outcome, send_at)
  -- For the history. A job that another needs is fetched in its own right, but its failure is the other's.
  local is_news = outcome.cause or job.kind == 'fetch' or string.find(outcome.text, '"is_miss":true', 1, true)
  if is_news and job.by and not (job.needed_by and outcome.cause) then
    redis.call('XADD', args.events, 'MAXLEN', '~', args.most_events, '*', 'kind', job.kind, 'subject', job.subject,
               'by', job.by, 'asked_at', job.claimed_at - lead, 'outcome', outcome.text)
  end
  if job.needed_by then
    remove_job(id)
    if outcome.state == 'done' then return wake(job.needed_by) end
    return finish_work(job.needed_by, load(work_key(job.needed_by)), outcome, now)
  end
  if job.by then tally('job', job.kind, outcome.state, outcome.cause or 'none') end
  if outcome.cause and job.by then
    redis.call('LPUSH', FAILURES, cjson.encode(
      {job_id = id, kind = job.kind, subject = job.subject, cause = outcome.cause, error = outcome.error, at = now / 1000}))
    redis.call('LTRIM', FAILURES, 0, 49)
  end
  if not job.reported then
    remove_job(id)
    redis.call('SET', answer_key(id), outcome.text, 'PX', ANSWER_MS)
  else
    publish(id, 'ended')
    save(job_key(id), {outcome = outcome.text, work = false})
    redis.call('ZREM', DEADLINES, id)
    redis.call('ZADD', OUTBOX, send_at, id)
  end
end

-- Returns the jobs whose outcome lets.dj must hear.
function finish_work(name, work, outcome, send_at)
  local to_report = {}
  for _, id in ipairs(redis.call('SMEMBERS', jobs_key(name))) do
    local job = load(job_key(id))
    settle(id, job, outcome, send_at)
    if job.reported then table.insert(to_report, id) end
  end
  delete_work(name, work)
  return to_report
end

local function drop_speculation(name)
  for _, id in ipairs(redis.call('SMEMBERS', jobs_key(name))) do
    local job = load(job_key(id))
    if job.speculative then
      detach(id, job)
      remove_job(id)
    end
  end
end

local function add_job(given)
  local key = job_key(given.id)
  save(key, facts(given, PLACE))
  save(key, facts(given, PURPOSE))
  save(key, {kind = given.kind, subject = given.subject, reported = given.reported, claimed_at = now,
             forgotten = is_on('amnesia_until') and 1})
  local job = load(key)
  if job.reported then set_state({party_at = now}) end
  if given.refusal then return settle(given.id, job, given.refusal, now) end
  local work = load(work_key(given.work))
  local is_new = not work
  if is_new then
    work = {kind = job.kind, subject = job.subject, pool = given.pool, tier = job.tier, position = job.position,
            restarts = 0, sequence = redis.call('HINCRBY', STATE, 'sequence', 1)}
    save(work_key(given.work), work)
    enqueue(given.work, work)
  end
  save(key, {work = given.work, told_restarts = work.restarts, expiry = given.expiry and cjson.encode(given.expiry)})
  redis.call('ZADD', DEADLINES, given.expiry and now + given.timeout_ms or '+inf', given.id)
  redis.call('SADD', jobs_key(given.work), given.id)
  follow_jobs(given.work)
  -- Or it would keep a cancelled fetch going, all the way into the library.
  if not is_new and not load(work_key(given.work)).speculative then drop_speculation(given.work) end
  if job.reported and work.state ~= 'running' then publish(given.id, 'waiting') end
end

local function reported_jobs(name)
  local ids = {}
  for _, id in ipairs(redis.call('SMEMBERS', jobs_key(name))) do
    if redis.call('HEXISTS', job_key(id), 'reported') == 1 then table.insert(ids, id) end
  end
  return ids
end

local function release(name, work, restarts, rest_ms)
  for _, id in ipairs(reported_jobs(name)) do publish(id, 'waiting') end
  redis.call('ZREM', RUNNING, name)
  save(work_key(name), {lease = false, worker = false, phase = false, percent = false, demand = false})
  if restarts then redis.call('HINCRBY', work_key(name), 'restarts', 1) end
  if rest_ms > 0 then
    save(work_key(name), {state = 'resting'})
    redis.call('ZADD', RESTING, now + rest_ms, name)
  else
    enqueue(name, work)
  end
end

-- Counts a failure against its cause's allowance. True if the work may be tried again.
local function may_retry(name, work, cause, tries)
  if redis.call('HINCRBY', work_key(name), 'failed:' .. cause, 1) >= tries then return false end
  tally('retry', work.kind, cause)
  return true
end

-- The work that args.lease is for, unless the lease has ended.
local function leased_work()
  local work = load(work_key(args.work))
  if work and work.lease == args.lease then return work end
end

local function running_work()
  local works = {}
  for _, name in ipairs(redis.call('ZRANGE', RUNNING, 0, -1)) do
    local work = load(work_key(name))
    work.name = name
    table.insert(works, work)
  end
  return works
end

-- A replacement of the catalogue runs alone, and background work lets the gap for one appear.
local function is_held_back(work)
  return work.publishes and (is_on('replacing_until') or (work.background and is_on('replacement_wanted_until')))
end

-- One guess runs at a time in each pool, so that a singer's fetch finds a warm slot.
local function is_takeable(work)
  for _, other in ipairs(work.speculative and running_work() or {}) do
    if other.speculative and other.pool == work.pool then return false end
  end
  return not is_held_back(work)
end

-- A worker looks again after a while at what it has declined, in case the others have died.
local function has_declined(holder, work) return now - number(work['declined:' .. holder]) <= args.lease_ms end

-- How much work each pool could start now.
local function takeable()
  local counts = {}
  for _, pool in ipairs(args.pools) do
    counts[pool] = 0
    walk_queue(pool, function(_, work)
      if is_takeable(work) then counts[pool] = counts[pool] + 1 end
      return counts[pool] == args.most_tickets
    end)
  end
  return counts
end

-- The download that this work waits for, at whatever remove. Its progress is then this work's too.
local function awaited_download(work)
  local needed = work.state == 'resting' and work.needs and load(job_key(work.needs))
  local other = needed and load(work_key(needed.work))
  return other and (other.phase == 'downloading' and other or awaited_download(other))
end

-- How often each cause has failed the work.
local function failures_of(work)
  local counts = {}
  for field, count in pairs(work) do
    if string.find(field, '^failed:') then counts[string.sub(field, 8)] = count end
  end
  return counts
end
