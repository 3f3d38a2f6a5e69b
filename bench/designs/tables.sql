-- The tables of the reference designs.
CREATE TABLE IF NOT EXISTS reference_stock (sale_id BIGINT PRIMARY KEY, units BIGINT NOT NULL, version BIGINT NOT NULL);

CREATE TABLE IF NOT EXISTS reference_units (sale_id BIGINT, number BIGINT, PRIMARY KEY (sale_id, number));

CREATE TABLE IF NOT EXISTS reference_orders (
    id BIGINT AUTO_INCREMENT PRIMARY KEY,
    sale_id BIGINT NOT NULL,
    shopper_id BIGINT NOT NULL,
    created_at TIMESTAMP NOT NULL DEFAULT CURRENT_TIMESTAMP,
    UNIQUE KEY one_per_shopper (sale_id, shopper_id)
);
