CREATE TABLE IF NOT EXISTS variants (
    id BIGINT AUTO_INCREMENT PRIMARY KEY,
    sale_id BIGINT NOT NULL,
    place BIGINT NOT NULL,
    name VARCHAR(100) NOT NULL,
    price BIGINT NOT NULL,
    usual_price BIGINT,
    stock BIGINT NOT NULL,
    available BIGINT NOT NULL,
    held BIGINT NOT NULL DEFAULT 0,
    sold BIGINT NOT NULL DEFAULT 0,
    -- The line: see Queue and Shelf in the code.
    waiting BIGINT NOT NULL DEFAULT 0,
    served BIGINT NOT NULL DEFAULT 0,
    dropped BIGINT NOT NULL DEFAULT 0,
    next_turn BIGINT NOT NULL DEFAULT 0,
    turns BIGINT NOT NULL DEFAULT 0,
    least_wanted BIGINT NOT NULL DEFAULT 0,
    KEY by_sale (sale_id),
    CONSTRAINT never_oversold CHECK (available >= 0 AND held >= 0 AND sold >= 0 AND stock = available + held + sold)
) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin;
