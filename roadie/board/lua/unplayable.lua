-- Those of the songs that have lately failed for good.
local found = {}
for _, id in ipairs(args.ids) do
  if redis.call('EXISTS', unplayable_key(id)) == 1 then table.insert(found, id) end
end
return found
