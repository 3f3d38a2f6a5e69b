CREATE TABLE IF NOT EXISTS webhook_deliveries (
    id BIGINT PRIMARY KEY,
    endpoint_id BIGINT NOT NULL,
    event VARCHAR(30) NOT NULL,
    body MEDIUMTEXT NOT NULL,
    -- Whom the body names, so that erasing them finds it.
    shopper_id BIGINT,
    attempts BIGINT NOT NULL DEFAULT 0,
    delivered BOOLEAN NOT NULL DEFAULT FALSE,
    outcome VARCHAR(500) NOT NULL DEFAULT '',
    created_at BIGINT NOT NULL,
    KEY by_age (delivered, created_at),
    KEY by_shopper (shopper_id)
) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin;
