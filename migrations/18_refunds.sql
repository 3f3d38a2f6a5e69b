CREATE TABLE IF NOT EXISTS refunds (
    sale_id BIGINT NOT NULL,
    order_number BIGINT NOT NULL,
    number BIGINT NOT NULL,
    payment_number BIGINT NOT NULL,
    amount BIGINT NOT NULL,
    state VARCHAR(20) NOT NULL,
    restock BOOLEAN NOT NULL,
    reference VARCHAR(255),
    failure VARCHAR(500),
    retry_key BIGINT,
    created_at BIGINT NOT NULL,
    PRIMARY KEY (sale_id, order_number, number),
    KEY by_reference (reference)
) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin;
