-- Stores descriptions by id, drops those given as "", and keeps the total size in step. Either ends a song's trouble.
local tracks, totals, lost, unknown = unpack(KEYS)

local function size_of(text)
  return text and text ~= '' and cjson.decode(text).size_bytes or 0
end

local growth = 0
for id, text in pairs(cjson.decode(ARGV[1])) do
  growth = growth + size_of(text) - size_of(redis.call('HGET', tracks, id))
  if text == '' then redis.call('HDEL', tracks, id) else redis.call('HSET', tracks, id, text) end
  redis.call('HDEL', lost, id)
  redis.call('ZREM', unknown, id)
end
redis.call('HINCRBY', totals, 'size_bytes', string.format('%d', growth))
redis.call('HSET', totals, 'version', ARGV[2])
