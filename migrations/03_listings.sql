-- Apart from the sale's row, which every batch of orders rewrites.
CREATE TABLE IF NOT EXISTS listings (
    sale_id BIGINT PRIMARY KEY,
    name VARCHAR(200) NOT NULL,
    description MEDIUMTEXT NOT NULL,
    -- Picture ids, separated by spaces.
    pictures VARCHAR(500) NOT NULL,
    time_zone VARCHAR(64) NOT NULL,
    -- JSON.
    checkout TEXT NOT NULL,
    draw_secret CHAR(48) NOT NULL,
    notice VARCHAR(500) NOT NULL DEFAULT '',
    -- A digest of what the goods were called in the file that they came from.
    import_key BIGINT
) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin;
