-- What each process saw of a sale in each of the last few minutes' seconds.
CREATE TABLE IF NOT EXISTS traffic (
    sale_id BIGINT NOT NULL,
    second BIGINT NOT NULL,
    process BIGINT NOT NULL,
    watching BIGINT NOT NULL DEFAULT 0,
    won BIGINT NOT NULL DEFAULT 0,
    joined BIGINT NOT NULL DEFAULT 0,
    refused BIGINT NOT NULL DEFAULT 0,
    busy BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (sale_id, second, process)
) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin;
