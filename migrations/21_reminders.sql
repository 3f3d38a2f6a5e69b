CREATE TABLE IF NOT EXISTS reminders (
    sale_id BIGINT NOT NULL,
    shopper_id BIGINT NOT NULL,
    sent BOOLEAN NOT NULL DEFAULT FALSE,
    PRIMARY KEY (shopper_id, sale_id),
    KEY by_sale (sent, sale_id)
) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin;
