-- Leaves work to other workers. False if all that are alive have declined it.
local work = leased_work()
if not work then return true end
work['declined:' .. work.holder] = 1
for _, holder in ipairs(args.holders) do
  if not work['declined:' .. holder] then
    save(work_key(args.work), {['declined:' .. work.holder] = now})
    release(args.work, work, false, 0)
    return true
  end
end
return false
