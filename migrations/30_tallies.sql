-- Running totals, so that no page has to count a sale's orders.
CREATE TABLE IF NOT EXISTS tallies (
    sale_id BIGINT NOT NULL,
    name VARCHAR(30) NOT NULL,
    -- 0 for the whole sale.
    variant_id BIGINT NOT NULL,
    total BIGINT NOT NULL,
    PRIMARY KEY (sale_id, name, variant_id)
) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin;
