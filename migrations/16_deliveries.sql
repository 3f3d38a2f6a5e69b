CREATE TABLE IF NOT EXISTS deliveries (
    sale_id BIGINT NOT NULL,
    order_number BIGINT NOT NULL,
    -- JSON.
    address TEXT,
    -- Copied from the address, for search.
    name VARCHAR(200) COLLATE utf8mb4_unicode_ci NOT NULL DEFAULT '',
    surname VARCHAR(200) COLLATE utf8mb4_unicode_ci NOT NULL DEFAULT '',
    tracking VARCHAR(300) NOT NULL DEFAULT '',
    PRIMARY KEY (sale_id, order_number),
    KEY by_name (name),
    KEY by_surname (surname)
) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin;
