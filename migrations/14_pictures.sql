CREATE TABLE IF NOT EXISTS pictures (
    -- Random, so that a draft's pictures cannot be found by counting.
    id BIGINT PRIMARY KEY,
    large MEDIUMBLOB NOT NULL,
    small MEDIUMBLOB NOT NULL,
    created_at BIGINT NOT NULL
) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin;
