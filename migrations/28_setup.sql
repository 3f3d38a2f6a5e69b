-- One row. Its revision moves with the profile, the blocked and the webhook endpoints, which every process keeps in memory.
CREATE TABLE IF NOT EXISTS setup (
    id TINYINT PRIMARY KEY,
    revision BIGINT NOT NULL,
    -- JSON.
    profile MEDIUMTEXT
) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin;
