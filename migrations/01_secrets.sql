-- Random values made at the first start, which every process shares.
CREATE TABLE IF NOT EXISTS secrets (
    name VARCHAR(32) PRIMARY KEY,
    secret BINARY(32) NOT NULL
) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin;
