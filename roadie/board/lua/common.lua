-- Runs before every script. The board's keys are spelled here and nowhere else.
-- Times are milliseconds on Redis's clock, because the machines' clocks may differ.

local args = cjson.decode(ARGV[1])
local clock = redis.call('TIME')
local lead = tonumber(redis.call('GET', args.clock_lead)) or 0
local now = clock[1] * 1000 + math.floor(clock[2] / 1000) + lead

local STATE = 'roadie:board:state'        -- hash: what the whole board shares
local DEADLINES = 'roadie:board:deadlines' -- jobs without an outcome, by when they expire
local OUTBOX = 'roadie:board:outbox'      -- jobs with an outcome, by when to send it next
local RUNNING = 'roadie:board:running'    -- work, by when its lease ends
local RESTING = 'roadie:board:resting'    -- work, by when it may be tried again
local SYNCS = 'roadie:board:syncs'        -- syncs under way, by when they must have ended
local TALLY = 'roadie:board:tally'        -- hash: how jobs and leases ended
local FAILURES = 'roadie:board:failures'  -- list: the latest failures
local ASKED = 'roadie:board:asked'        -- videos that YouTube was asked for in the last hour, by when
local function job_key(id) return 'roadie:board:job:' .. id end
local function work_key(name) return 'roadie:board:work:' .. name end
local function jobs_key(name) return 'roadie:board:jobs-of:' .. name end
local function queue_key(kind) return 'roadie:board:queue:' .. kind end
local function ended_key(id) return 'roadie:board:ended:' .. id end
local function answer_key(id) return 'roadie:board:answer:' .. id end
local function caller_key(name) return 'roadie:board:caller:' .. name end

local KINDS = {'fetch', 'search', 'preview'}
local OWNER_RANK, PRELOAD_RANK, IDLE_RANK, PREFETCH_RANK = 1e299, 1e300, 1e301, 1e302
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

local function is_preload(rank) return tonumber(rank) >= PRELOAD_RANK end
local function is_prefetch(rank) return tonumber(rank) >= PREFETCH_RANK end

-- How many more videos preloads may ask for now, and how long until that is at least one more.
local function pace()
  redis.call('ZREMRANGEBYSCORE', ASKED, '-inf', now - HOUR_MS)
  local free = (tonumber(state.preloads_per_hour) or 1e9) - redis.call('ZCARD', ASKED)
  local place = math.max(0, -free)
  local next_out = redis.call('ZRANGE', ASKED, place, place, 'WITHSCORES')[2] or now
  return math.max(0, free), next_out + HOUR_MS - now
end

local function tally(...) redis.call('HINCRBY', TALLY, table.concat({...}, ' '), 1) end

-- Work of equal rank goes oldest first, since a sorted set breaks ties by name.
local function queue_entry(name, work) return string.format('%016d|%s', work.sequence, name) end
local function work_of_entry(entry) return string.sub(entry, 18) end

local function enqueue(name, work)
  save(work_key(name), {state = 'waiting', queued_at = now, postponed = false})
  redis.call('ZADD', queue_key(work.kind), work.rank, queue_entry(name, work))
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
  redis.call('ZREM', queue_key(work.kind), queue_entry(name, work))
  redis.call('ZREM', RUNNING, name)
  redis.call('ZREM', RESTING, name)
  redis.call('DEL', work_key(name), jobs_key(name))
end

local function wake(name)
  if redis.call('ZREM', RESTING, name) == 1 then enqueue(name, load(work_key(name))) end
end

-- Work takes its most urgent job's place, and goes when its last job does.
local function follow_jobs(name)
  local work = load(work_key(name))
  local best
  for _, id in ipairs(redis.call('SMEMBERS', jobs_key(name))) do
    local rank = tonumber(redis.call('HGET', job_key(id), 'rank'))
    if not best or rank < best then best = rank end
  end
  if not best then return delete_work(name, work) end
  save(work_key(name), {rank = best})
  -- A singer inherits neither the hours that a preload has waited nor the tries that it has used up.
  if is_preload(work.rank) and not is_preload(best) then
    save(work_key(name), {queued_at = now})
    for field in pairs(work) do
      if string.find(field, '^failed:') then redis.call('HDEL', work_key(name), field) end
    end
  end
  if work.state == 'waiting' then redis.call('ZADD', queue_key(work.kind), best, queue_entry(name, work)) end
  if work.postponed and best < tonumber(work.rank) then wake(name) end
  local needed = work.needs and load(job_key(work.needs))
  if needed then
    save(job_key(work.needs), {rank = best})
    follow_jobs(needed.work)
  end
end

function detach(id, job)
  redis.call('SREM', jobs_key(job.work), id)
  follow_jobs(job.work)
end

-- Gives a job its one outcome: {text, state, cause, error}.
local function settle(id, job, outcome, send_at)
  local was_asked_for = tonumber(job.rank) < IDLE_RANK
  -- For the history. A job that another needs is fetched in its own right, but its failure is the other's.
  local is_news = outcome.cause or job.kind == 'fetch' or string.find(outcome.text, '"is_miss":true', 1, true)
  if is_news and was_asked_for and not (job.needed_by and outcome.cause) then
    redis.call('XADD', args.events, 'MAXLEN', '~', args.most_events, '*', 'kind', job.kind, 'subject', job.subject,
               'by', tonumber(job.rank) < OWNER_RANK and 'party' or 'owner', 'asked_at', (job.claimed_at or now) - lead,
               'outcome', outcome.text)
  end
  if job.needed_by then
    remove_job(id)
    if outcome.state == 'done' then return wake(job.needed_by) end
    return finish_work(job.needed_by, load(work_key(job.needed_by)), outcome, now)
  end
  if was_asked_for then tally('job', job.kind, outcome.state, outcome.cause or 'none') end
  if outcome.cause and was_asked_for then
    redis.call('LPUSH', FAILURES, cjson.encode(
      {job_id = id, kind = job.kind, subject = job.subject, cause = outcome.cause, error = outcome.error, at = now / 1000}))
    redis.call('LTRIM', FAILURES, 0, 49)
  end
  if job['local'] then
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
    if not job['local'] then table.insert(to_report, id) end
  end
  delete_work(name, work)
  return to_report
end

local function drop_prefetch(name)
  for _, id in ipairs(redis.call('SMEMBERS', jobs_key(name))) do
    local job = load(job_key(id))
    if is_prefetch(job.rank) then
      detach(id, job)
      remove_job(id)
    end
  end
end

-- True if its work joins a queue.
local function add_job(job)
  local key = job_key(job.id)
  save(key, {kind = job.kind, subject = job.subject, rank = job.rank, claimed_at = now,
             ['local'] = job['local'] and 1, forgotten = is_on('amnesia_until') and 1})
  if not job['local'] then set_state({party_at = now}) end
  if job.refusal then
    settle(job.id, job, job.refusal, now)
    return false
  end
  local work = load(work_key(job.work))
  local is_new = not work
  if is_new then
    work = {kind = job.kind, subject = job.subject, rank = job.rank, restarts = 0,
            sequence = redis.call('HINCRBY', STATE, 'sequence', 1)}
    save(work_key(job.work), work)
    enqueue(job.work, work)
  end
  save(key, {work = job.work, told_restarts = work.restarts, expiry = job.expiry and cjson.encode(job.expiry) or false})
  redis.call('ZADD', DEADLINES, job.expiry and now + job.timeout_ms or '+inf', job.id)
  redis.call('SADD', jobs_key(job.work), job.id)
  follow_jobs(job.work)
  -- Or it would keep a cancelled fetch going, all the way into the library.
  if not is_new then drop_prefetch(job.work) end
  if not job['local'] and work.state ~= 'running' then publish(job.id, 'waiting') end
  return is_new or (work.postponed and job.rank < tonumber(work.rank))
end

local function reported_jobs(name)
  local ids = {}
  for _, id in ipairs(redis.call('SMEMBERS', jobs_key(name))) do
    if redis.call('HEXISTS', job_key(id), 'local') == 0 then table.insert(ids, id) end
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

local function takeable(kind)
  if kind == 'fetch' and is_on('replacing_until') then return 0 end
  local limit = is_on('replacement_wanted_until') and '(' .. PRELOAD_RANK or '+inf'
  -- One prefetch at a time, so that a singer's fetch finds a warm slot.
  if limit == '+inf' and redis.call('ZCOUNT', queue_key(kind), PREFETCH_RANK, limit) > 0 then
    for _, name in ipairs(redis.call('ZRANGE', RUNNING, 0, -1)) do
      if is_prefetch(redis.call('HGET', work_key(name), 'rank')) then limit = '(' .. PREFETCH_RANK end
    end
  end
  return redis.call('ZCOUNT', queue_key(kind), '-inf', limit)
end

-- The most urgent waiting work that a slot has not lately declined. It looks again, in case the others have died.
local function next_entry(kind, slot)
  for place = 0, takeable(kind) - 1 do
    local entry = redis.call('ZRANGE', queue_key(kind), place, place)[1]
    local declined_at = number(redis.call('HGET', work_key(work_of_entry(entry)), 'declined:' .. slot))
    if now - declined_at > args.lease_ms then return entry end
  end
end
