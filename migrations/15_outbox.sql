-- Work that leaves the shop, written in the transaction that causes it.
CREATE TABLE IF NOT EXISTS outbox (
    id BIGINT AUTO_INCREMENT PRIMARY KEY,
    queue VARCHAR(20) NOT NULL,
    -- JSON.
    task MEDIUMTEXT NOT NULL,
    due_at BIGINT NOT NULL,
    failures BIGINT NOT NULL DEFAULT 0,
    last_error VARCHAR(500),
    KEY by_due (queue, due_at),
    KEY by_failures (failures)
) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin;
