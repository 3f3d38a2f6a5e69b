-- The terms that orders up to last_number were taken under, so that the audit stays exact after an edit.
CREATE TABLE IF NOT EXISTS past_terms (
    sale_id BIGINT NOT NULL,
    last_number BIGINT NOT NULL,
    start_time BIGINT NOT NULL,
    end_time BIGINT NOT NULL,
    limit_per_shopper BIGINT NOT NULL,
    PRIMARY KEY (sale_id, last_number)
) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin;
