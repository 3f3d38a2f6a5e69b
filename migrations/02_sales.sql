-- In every table, times are milliseconds since the Unix epoch and money is in the currency's minor unit.
CREATE TABLE IF NOT EXISTS sales (
    id BIGINT AUTO_INCREMENT PRIMARY KEY,
    published BOOLEAN NOT NULL,
    paused BOOLEAN NOT NULL,
    start_time BIGINT NOT NULL,
    end_time BIGINT NOT NULL,
    currency CHAR(3) NOT NULL,
    limit_per_shopper BIGINT NOT NULL,
    hold_seconds BIGINT NOT NULL,
    mode VARCHAR(10) NOT NULL,
    claim_seconds BIGINT,
    invite_only BOOLEAN NOT NULL,
    delivery VARCHAR(10) NOT NULL,
    shipping BIGINT NOT NULL,
    -- In thousandths of a percent.
    tax_rate BIGINT NOT NULL,
    test_mode BOOLEAN NOT NULL,
    rehearsal BOOLEAN NOT NULL,
    entry_count BIGINT NOT NULL DEFAULT 0,
    -- Set at the opening of a draw: the entries up to this number are in it.
    frozen_count BIGINT,
    drawn BOOLEAN NOT NULL DEFAULT FALSE,
    revision BIGINT NOT NULL DEFAULT 0,
    order_count BIGINT NOT NULL DEFAULT 0,
    -- Drawn afresh by every change. A gate is current when it carries the same one.
    stamp BIGINT NOT NULL,
    -- No hold of this sale ends earlier, and its line needs no serving earlier.
    due_at BIGINT,
    KEY by_end (published, end_time),
    KEY by_due (due_at),
    KEY by_draw (mode, drawn, start_time),
    CONSTRAINT starts_before_it_ends CHECK (start_time < end_time)
) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin;
