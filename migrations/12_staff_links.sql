-- One-time links. With no address one makes the first owner, with no role it resets a password, and with both it invites.
CREATE TABLE IF NOT EXISTS staff_links (
    token_hash BINARY(32) PRIMARY KEY,
    email VARCHAR(254),
    role VARCHAR(20),
    expires_at BIGINT NOT NULL
) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin;
