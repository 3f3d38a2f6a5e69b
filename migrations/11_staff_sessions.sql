CREATE TABLE IF NOT EXISTS staff_sessions (
    token_hash BINARY(32) PRIMARY KEY,
    staff_id BIGINT NOT NULL,
    expires_at BIGINT NOT NULL
) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin;
