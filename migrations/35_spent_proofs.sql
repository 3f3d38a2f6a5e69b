-- Proofs of work that have been used.
CREATE TABLE IF NOT EXISTS spent_proofs (
    digest BIGINT PRIMARY KEY,
    created_at BIGINT NOT NULL
) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin;
