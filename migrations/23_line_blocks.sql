-- A variant's line in rank order, 2,048 turns to a row.
CREATE TABLE IF NOT EXISTS line_blocks (
    sale_id BIGINT NOT NULL,
    variant_id BIGINT NOT NULL,
    block BIGINT NOT NULL,
    waiting BIGINT NOT NULL,
    least_wanted BIGINT NOT NULL,
    -- For each turn, the entry's number and its quantity as 32-bit little-endian numbers. Zeros once it has gone.
    slots BLOB NOT NULL,
    PRIMARY KEY (sale_id, variant_id, block)
) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin;
