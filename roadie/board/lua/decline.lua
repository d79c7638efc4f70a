-- Leaves work to other slots. False if all that are alive have declined it.
local work = leased_work()
if not work then return true end
work['declined:' .. work.slot] = 1
for _, slot in ipairs(args.slots) do
  if not work['declined:' .. slot] then
    save(work_key(args.work), {['declined:' .. work.slot] = now})
    release(args.work, work, false, 0)
    return true
  end
end
return false
