-- Kept narrow and without foreign keys: inserting here is most of the cost of a win.
CREATE TABLE IF NOT EXISTS orders (
    sale_id BIGINT NOT NULL,
    number BIGINT NOT NULL,
    variant_id BIGINT NOT NULL,
    shopper_id BIGINT NOT NULL,
    person BIGINT NOT NULL,
    quantity BIGINT NOT NULL DEFAULT 1,
    unit_price BIGINT NOT NULL,
    state ENUM('held', 'paid', 'shipped', 'expired', 'cancelled', 'refunded', 'restocked') NOT NULL DEFAULT 'held',
    created_at BIGINT NOT NULL,
    expires_at BIGINT NOT NULL,
    retry_key BIGINT,
    shipping BIGINT NOT NULL DEFAULT 0,
    tax_rate INT NOT NULL DEFAULT 0,
    entry_number BIGINT,
    unclaimed BOOLEAN NOT NULL DEFAULT FALSE,
    PRIMARY KEY (sale_id, number),
    KEY by_person (person, sale_id),
    KEY by_deadline (sale_id, state, expires_at)
) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin;
