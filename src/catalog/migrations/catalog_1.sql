-- Ids are UUIDs, times are microseconds since the Unix epoch, and flags are 0 or 1.
-- Names keep their letter case, and are compared without it.

CREATE TABLE organizations (
    id         TEXT PRIMARY KEY,
    name       TEXT NOT NULL,
    created_at BIGINT NOT NULL
);
CREATE UNIQUE INDEX organizations_by_name ON organizations (lower(name));

CREATE TABLE accounts (
    id              TEXT PRIMARY KEY,
    organization_id TEXT NOT NULL REFERENCES organizations,
    name            TEXT NOT NULL,
    description     TEXT,
    role            TEXT NOT NULL,    -- explorer, builder or admin
    is_operator     INTEGER NOT NULL, -- also runs the server
    created_at      BIGINT NOT NULL
);
CREATE UNIQUE INDEX accounts_by_name ON accounts (organization_id, lower(name));

-- Every organization has a row for each preset (explorer, builder, admin), so that a share can be
-- granted to one.
CREATE TABLE roles (
    id              TEXT PRIMARY KEY,
    organization_id TEXT NOT NULL REFERENCES organizations,
    name            TEXT NOT NULL,
    created_at      BIGINT NOT NULL
);
CREATE UNIQUE INDEX roles_by_name ON roles (organization_id, lower(name));

-- Of custom roles only: an account's preset is its `role`.
CREATE TABLE role_members (
    role_id    TEXT NOT NULL REFERENCES roles ON DELETE CASCADE,
    account_id TEXT NOT NULL REFERENCES accounts ON DELETE CASCADE,
    granted_at BIGINT NOT NULL,
    PRIMARY KEY (account_id, role_id)
);
CREATE INDEX role_members_by_role ON role_members (role_id);

-- Every role that an account has. An admin is also a builder, and a builder an explorer.
CREATE VIEW account_roles AS
SELECT account_id, role_id FROM role_members
UNION ALL
SELECT accounts.id, roles.id
FROM accounts
JOIN roles
  ON roles.organization_id = accounts.organization_id
 AND lower(roles.name) IN ('explorer', role, CASE role WHEN 'admin' THEN 'builder' END);

CREATE TABLE tokens (
    id           TEXT PRIMARY KEY,
    account_id   TEXT NOT NULL REFERENCES accounts ON DELETE CASCADE,
    name         TEXT NOT NULL,
    description  TEXT,
    hash         TEXT NOT NULL UNIQUE, -- SHA-256; the token itself is never stored
    read_scaling INTEGER NOT NULL,
    databases    TEXT, -- a JSON array of the only names that it sees
    limits       TEXT, -- a JSON object
    created_at   BIGINT NOT NULL,
    expires_at   BIGINT
);
CREATE INDEX tokens_by_account ON tokens (account_id);

CREATE TABLE databases (
    id         TEXT PRIMARY KEY,
    owner_id   TEXT NOT NULL REFERENCES accounts,
    name       TEXT NOT NULL,
    retention  BIGINT NOT NULL, -- how long past states are kept, and the database once dropped
    created_at BIGINT NOT NULL,
    dropped_at BIGINT
);
CREATE UNIQUE INDEX databases_by_name ON databases (owner_id, lower(name)) WHERE dropped_at IS NULL;

-- A map never changes. Any number of snapshots, of any databases, may name it.
CREATE TABLE maps (
    id          TEXT PRIMARY KEY,
    block_bytes BIGINT NOT NULL,
    encoded     BYTEA NOT NULL
);

-- Every state that the store must keep. A database's head has the database's id, and what a
-- manual share shows has the share's.
CREATE TABLE snapshots (
    id                    TEXT PRIMARY KEY,
    database_id           TEXT NOT NULL REFERENCES databases ON DELETE CASCADE,
    kind                  TEXT NOT NULL, -- see heads/record.h
    name                  TEXT,
    map_id                TEXT REFERENCES maps,
    wal_id                TEXT,
    wal_length            BIGINT NOT NULL,
    checkpoint_wal_id     TEXT,
    checkpoint_wal_length BIGINT NOT NULL,
    -- Of a head: a bit for each WAL that a writer may have appended to since this row was written.
    growing_wals          INTEGER NOT NULL DEFAULT 0,
    created_at            BIGINT NOT NULL
);
CREATE INDEX snapshots_by_database ON snapshots (database_id, kind, created_at);
CREATE INDEX snapshots_by_map ON snapshots (map_id);
CREATE UNIQUE INDEX snapshots_by_name ON snapshots (database_id, lower(name))
WHERE name IS NOT NULL;

-- The snapshots that an owner can list, clone and restore.
CREATE VIEW history AS
SELECT * FROM snapshots WHERE kind IN ('automatic', 'replaced', 'manual', 'named');

-- How much each snapshot holds, whatever it has in common with others.
CREATE VIEW snapshot_sizes AS
SELECT snapshots.id, coalesce(block_bytes, 0) + wal_length + checkpoint_wal_length AS bytes
FROM snapshots
LEFT JOIN maps ON maps.id = map_id;

CREATE TABLE shares (
    id          TEXT PRIMARY KEY,
    token       TEXT NOT NULL UNIQUE, -- the secret part of its URL
    url         TEXT NOT NULL,
    owner_id    TEXT NOT NULL REFERENCES accounts,
    database_id TEXT NOT NULL REFERENCES databases,
    name        TEXT NOT NULL,
    access      TEXT NOT NULL, -- ORGANIZATION, RESTRICTED or UNRESTRICTED
    visibility  TEXT NOT NULL, -- DISCOVERABLE or HIDDEN
    update_mode TEXT NOT NULL, -- AUTOMATIC or MANUAL
    created_at  BIGINT NOT NULL,
    updated_at  BIGINT NOT NULL
);
CREATE UNIQUE INDEX shares_by_name ON shares (owner_id, lower(name));
CREATE INDEX shares_by_database ON shares (database_id);

CREATE TABLE attachments (
    account_id TEXT NOT NULL REFERENCES accounts ON DELETE CASCADE,
    alias      TEXT NOT NULL,
    share_id   TEXT NOT NULL REFERENCES shares ON DELETE CASCADE
);
CREATE UNIQUE INDEX attachments_by_alias ON attachments (account_id, lower(alias));
CREATE INDEX attachments_by_share ON attachments (share_id);

CREATE TABLE uploads (
    id         TEXT PRIMARY KEY,
    account_id TEXT NOT NULL,
    path       TEXT NOT NULL UNIQUE, -- what SQL calls it
    expires_at BIGINT NOT NULL
);

-- Who may read which share.
CREATE VIEW share_readers AS
SELECT shares.id AS share_id, reader.id AS account_id
FROM shares
JOIN accounts owner ON owner.id = shares.owner_id
JOIN accounts reader
  ON reader.id = owner.id
  OR shares.access = 'UNRESTRICTED'
  OR (shares.access = 'ORGANIZATION' AND reader.organization_id = owner.organization_id);

-- What each account sees under which name. A source is a database or a share; `snapshot_id` is
-- NULL if it follows the database's head.
CREATE VIEW workspaces AS
SELECT owner_id AS account_id, name AS alias, id AS source_id, id AS database_id,
       NULL AS snapshot_id, NULL AS url, 1 AS is_owner, 1 AS may_write
FROM databases
WHERE dropped_at IS NULL
UNION ALL
SELECT attachments.account_id, alias, shares.id, shares.database_id,
       CASE update_mode WHEN 'MANUAL' THEN shares.id END, url, 0, 0
FROM attachments
JOIN shares ON shares.id = attachments.share_id
JOIN share_readers USING (share_id, account_id);
