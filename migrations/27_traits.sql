-- The addresses, phones and networks that shoppers have used, to find those who share one.
CREATE TABLE IF NOT EXISTS traits (
    shopper_id BIGINT NOT NULL,
    digest BIGINT NOT NULL,
    label VARCHAR(700) NOT NULL,
    PRIMARY KEY (shopper_id, digest),
    KEY by_digest (digest)
) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin;
