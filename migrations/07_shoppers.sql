CREATE TABLE IF NOT EXISTS shoppers (
    id BIGINT AUTO_INCREMENT PRIMARY KEY,
    -- The address in lower case.
    account VARCHAR(254) NOT NULL UNIQUE,
    -- As first typed. Mail goes here. Empty once the shopper is erased.
    email VARCHAR(254) NOT NULL,
    person BIGINT NOT NULL,
    language VARCHAR(20) NOT NULL DEFAULT '',
    -- JSON.
    address TEXT
) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin;
