-- Ends a batch's leases, and sets the stock counters to the values that it committed.
--
-- KEYS   the hash of available units by variant; the hash of leases by id
-- ARGV   the counters' lifetime in seconds; the number of leases; their ids; then variants and their available units

local counters, leases = KEYS[1], KEYS[2]
local first_counter = 3 + tonumber(ARGV[2])

if first_counter > 3 then redis.call('HDEL', leases, unpack(ARGV, 3, first_counter - 1)) end
if #ARGV >= first_counter then
  redis.call('HSET', counters, unpack(ARGV, first_counter))
  redis.call('EXPIRE', counters, ARGV[1])
end
