-- The conventional seckill script.
-- KEYS   the stock counter; the set of shoppers with an order
-- ARGV   the shopper
-- Reply  1 if a unit was reserved, else 0
if tonumber(redis.call('GET', KEYS[1]) or 0) < 1 then return 0 end
if redis.call('SADD', KEYS[2], ARGV[1]) == 0 then return 0 end
redis.call('DECR', KEYS[1])
return 1
