-- Places in a line, numbered in order of arrival. One that leaves before its draw is deleted.
CREATE TABLE IF NOT EXISTS entries (
    sale_id BIGINT NOT NULL,
    number BIGINT NOT NULL,
    ticket BIGINT NOT NULL,
    variant_id BIGINT NOT NULL,
    shopper_id BIGINT NOT NULL,
    person BIGINT NOT NULL,
    quantity BIGINT NOT NULL,
    state ENUM('waiting', 'served', 'dropped') NOT NULL,
    -- NULL for an entry in the draw, whose turn is in draw_parts.
    turn BIGINT,
    PRIMARY KEY (sale_id, number),
    KEY by_person (person, sale_id)
) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin;
