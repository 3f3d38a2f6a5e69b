CREATE TABLE IF NOT EXISTS sign_in_codes (
    challenge_hash BINARY(32) PRIMARY KEY,
    code_hash BINARY(32) NOT NULL,
    link_hash BINARY(32) NOT NULL UNIQUE,
    email VARCHAR(254) NOT NULL,
    person BIGINT NOT NULL,
    tries_left BIGINT NOT NULL,
    created_at BIGINT NOT NULL,
    KEY by_person (person, created_at),
    KEY by_age (created_at)
) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin;
