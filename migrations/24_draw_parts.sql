-- A draw's result, 4,096 values to a row, all little-endian.
CREATE TABLE IF NOT EXISTS draw_parts (
    sale_id BIGINT NOT NULL,
    part BIGINT NOT NULL,
    -- 64-bit tickets, in rank order.
    tickets BLOB NOT NULL,
    -- 32-bit turns, in the order of the entries' numbers.
    turns BLOB NOT NULL,
    PRIMARY KEY (sale_id, part)
) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin;
