-- Stores descriptions and folded names by id, drops those given as "", and keeps the total size in step.
-- Either ends a song's trouble.
local tracks, names, totals, changes, lost, unknown = unpack(KEYS)
local ids, texts, folded = unpack(cjson.decode(ARGV[1]))

local function size_of(text)
  return text and text ~= '' and cjson.decode(text).size_bytes or 0
end

local old_texts, old_names = redis.call('HMGET', tracks, unpack(ids)), redis.call('HMGET', names, unpack(ids))
local growth, changed, new_texts, new_names = 0, {}, {}, {}
for place, id in ipairs(ids) do
  local text, old = texts[place], old_texts[place] or ''
  if text ~= old or (text ~= '' and folded[place] ~= old_names[place]) then
    growth = growth + size_of(text) - size_of(old)
    table.insert(changed, id)
    if text == '' then
      redis.call('HDEL', tracks, id)
      redis.call('HDEL', names, id)
    else
      local last = #new_texts
      new_texts[last + 1], new_texts[last + 2] = id, text
      new_names[last + 1], new_names[last + 2] = id, folded[place]
    end
  end
end
if #new_texts > 0 then
  redis.call('HSET', tracks, unpack(new_texts))
  redis.call('HSET', names, unpack(new_names))
end
redis.call('HDEL', lost, unpack(ids))
redis.call('ZREM', unknown, unpack(ids))
if #changed > 0 then
  redis.call('HINCRBY', totals, 'size_bytes', string.format('%d', growth))
  redis.call('XADD', changes, 'MAXLEN', 100, '*', 'ids', table.concat(changed, ' '))
end
