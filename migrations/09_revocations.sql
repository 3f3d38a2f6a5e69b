-- A shopper's tokens issued between the two times, inclusive, no longer count.
CREATE TABLE IF NOT EXISTS revocations (
    id BIGINT AUTO_INCREMENT PRIMARY KEY,
    shopper_id BIGINT NOT NULL,
    issued_from BIGINT NOT NULL,
    issued_to BIGINT NOT NULL,
    created_at BIGINT NOT NULL,
    KEY by_age (created_at)
) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin;
