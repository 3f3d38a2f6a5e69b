-- Money that staff should look at.
CREATE TABLE IF NOT EXISTS flags (
    id BIGINT AUTO_INCREMENT PRIMARY KEY,
    -- A digest of the rest, so that a repeated webhook raises one flag.
    digest BIGINT NOT NULL UNIQUE,
    order_id VARCHAR(50),
    reference VARCHAR(255) NOT NULL,
    charge VARCHAR(255) NOT NULL,
    what VARCHAR(1000) NOT NULL,
    dealt_with BOOLEAN NOT NULL DEFAULT FALSE,
    created_at BIGINT NOT NULL
) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin;
