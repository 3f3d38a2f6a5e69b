-- Leases units from a sale's stock counters. It knows no other rule: MySQL decides every reservation.
--
-- KEYS   the hash of available units by variant; the hash of leases by id
-- ARGV   the lease's id; its lifetime in ms; then a variant and the requested quantity, for each variant
-- Reply  for each variant: the quantity granted, and the quantity that other leases hold
--
-- A variant without a counter is granted in full. Running the script again replaces the lease.

local counters, leases = KEYS[1], KEYS[2]
local lease_id, lifetime_ms = ARGV[1], tonumber(ARGV[2])

-- Leases expire by Redis's clock, which all of their holders share.
local time = redis.call('TIME')
local now_ms = time[1] * 1000 + math.floor(time[2] / 1000)

local leased, stored_leases = {}, redis.call('HGETALL', leases)
for index = 1, #stored_leases, 2 do
  local id, lease = stored_leases[index], cjson.decode(stored_leases[index + 1])
  if id == lease_id or lease.expires_at <= now_ms then
    redis.call('HDEL', leases, id)
  else
    for variant, quantity in pairs(lease.quantities) do leased[variant] = (leased[variant] or 0) + quantity end
  end
end

local reply, quantities = {}, {}
for index = 3, #ARGV, 2 do
  local variant, granted = ARGV[index], tonumber(ARGV[index + 1])
  local available, leased_quantity = tonumber(redis.call('HGET', counters, variant)), leased[variant] or 0
  if available then granted = math.max(0, math.min(granted, available - leased_quantity)) end
  if granted > 0 then quantities[variant] = granted end
  reply[#reply + 1] = { granted, leased_quantity }
end

if next(quantities) then
  redis.call('HSET', leases, lease_id, cjson.encode({ expires_at = now_ms + lifetime_ms, quantities = quantities }))
  redis.call('PEXPIRE', leases, lifetime_ms)
end
return reply
