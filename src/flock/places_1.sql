-- Which node runs duckling number `slot` of a flock: see placing.c. Only a cluster has these
-- tables, and their rows may be lost.
CREATE TABLE places (
    flock       TEXT NOT NULL,
    slot        BIGINT NOT NULL,
    node_id     TEXT NOT NULL REFERENCES nodes ON DELETE CASCADE,
    seats       BIGINT NOT NULL DEFAULT 0, -- as the node last reported
    users       BIGINT NOT NULL DEFAULT 0,
    expected    BIGINT NOT NULL DEFAULT 0, -- sessions sent there that it has not reported yet
    expected_at BIGINT NOT NULL DEFAULT 0, -- the last of them, in seconds by the catalog's clock
    PRIMARY KEY (flock, slot)
);
CREATE INDEX places_by_node ON places (node_id);

CREATE TABLE hints (
    flock TEXT NOT NULL,
    hint  TEXT NOT NULL,
    slot  BIGINT NOT NULL,
    PRIMARY KEY (flock, hint),
    FOREIGN KEY (flock, slot) REFERENCES places ON DELETE CASCADE
);
