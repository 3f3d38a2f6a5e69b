CREATE TABLE IF NOT EXISTS blocked (
    id BIGINT AUTO_INCREMENT PRIMARY KEY,
    -- A mail address or a domain.
    pattern VARCHAR(254) NOT NULL UNIQUE,
    created_at BIGINT NOT NULL
) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin;
