-- The latest rehearsal of each sale.
CREATE TABLE IF NOT EXISTS rehearsals (
    sale_id BIGINT PRIMARY KEY,
    copy_id BIGINT NOT NULL,
    -- JSON.
    outcome MEDIUMTEXT,
    failure VARCHAR(500)
) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin;
