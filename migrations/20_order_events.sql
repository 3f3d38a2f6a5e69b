-- What was done to an order. Its reservation and expiry are read from the order itself. Nothing here names a shopper.
CREATE TABLE IF NOT EXISTS order_events (
    id BIGINT AUTO_INCREMENT PRIMARY KEY,
    sale_id BIGINT NOT NULL,
    order_number BIGINT NOT NULL,
    who VARCHAR(254) NOT NULL,
    what VARCHAR(1000) NOT NULL,
    created_at BIGINT NOT NULL,
    KEY by_order (sale_id, order_number)
) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin;
