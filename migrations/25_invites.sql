CREATE TABLE IF NOT EXISTS invites (
    sale_id BIGINT NOT NULL,
    person BIGINT NOT NULL,
    PRIMARY KEY (sale_id, person)
) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin;
