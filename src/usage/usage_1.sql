-- Times and durations are in microseconds. Names are copied, so a row outlasts its account.

CREATE TABLE queries (
    organization_id TEXT NOT NULL,
    account_id      TEXT NOT NULL,
    user_name       TEXT NOT NULL,
    duckling        TEXT NOT NULL,
    size            TEXT NOT NULL,
    connection_id   TEXT NOT NULL,
    process_id      BIGINT NOT NULL,
    number          BIGINT NOT NULL,
    started_at      BIGINT NOT NULL,
    elapsed         BIGINT NOT NULL,
    waited          BIGINT NOT NULL,
    cpu_time        BIGINT NOT NULL,
    bytes_in        BIGINT NOT NULL,
    bytes_out       BIGINT NOT NULL,
    cache_hit       INTEGER NOT NULL,
    sql             TEXT NOT NULL,
    tag             TEXT NOT NULL,
    sqlstate        TEXT NOT NULL,
    message         TEXT NOT NULL,
    application     TEXT NOT NULL,
    session_name    TEXT NOT NULL
);
CREATE INDEX queries_by_account ON queries (account_id, started_at);
CREATE INDEX queries_by_organization ON queries (organization_id, started_at);

CREATE TABLE compute (
    organization_id TEXT NOT NULL,
    hour            BIGINT NOT NULL,
    account_id      TEXT NOT NULL,
    duckling        TEXT NOT NULL,
    size            TEXT NOT NULL,
    user_name       TEXT NOT NULL,
    read_scaling    INTEGER NOT NULL,
    cpu_time        BIGINT NOT NULL,
    uptime          BIGINT NOT NULL,
    statements      BIGINT NOT NULL,
    cache_hits      BIGINT NOT NULL,
    PRIMARY KEY (organization_id, hour, account_id, duckling, size)
);

-- The most that was seen on that day.
CREATE TABLE storage (
    organization_id TEXT NOT NULL,
    day             BIGINT NOT NULL,
    account_id      TEXT NOT NULL,
    user_name       TEXT NOT NULL,
    bytes           BIGINT NOT NULL,
    PRIMARY KEY (organization_id, day, account_id)
);

-- The CPU time of tokens that have a limit on it, for an hour.
CREATE TABLE charges (
    account_id TEXT NOT NULL,
    token_id   TEXT NOT NULL,
    minute     BIGINT NOT NULL, -- counted from the epoch
    cpu_time   BIGINT NOT NULL,
    PRIMARY KEY (account_id, token_id, minute)
);

CREATE TABLE attempts (
    key       TEXT PRIMARY KEY,
    rested_at BIGINT NOT NULL -- when it will have all its attempts again
);
