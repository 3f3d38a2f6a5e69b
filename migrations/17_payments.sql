CREATE TABLE IF NOT EXISTS payments (
    sale_id BIGINT NOT NULL,
    order_number BIGINT NOT NULL,
    number BIGINT NOT NULL,
    method VARCHAR(20) NOT NULL,
    state VARCHAR(20) NOT NULL,
    amount BIGINT NOT NULL,
    reference VARCHAR(255),
    charge VARCHAR(255),
    url TEXT,
    created_at BIGINT NOT NULL,
    PRIMARY KEY (sale_id, order_number, number),
    UNIQUE KEY by_reference (reference),
    KEY by_charge (charge)
) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin;
