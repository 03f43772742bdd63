-- Ids are UUIDs, times are microseconds since the Unix epoch, and flags are 0 or 1.
-- Names keep their letter case, and are compared without it.

-- The members of a cluster: see cluster/cluster.h. One machine has none.
CREATE TABLE nodes (
    id          TEXT PRIMARY KEY,
    number      INTEGER NOT NULL UNIQUE, -- in its sessions' process ids
    name        TEXT NOT NULL,
    address     TEXT NOT NULL,
    public_key  TEXT NOT NULL, -- that it proves itself with in TLS
    is_draining INTEGER NOT NULL DEFAULT 0,
    is_expelled INTEGER NOT NULL DEFAULT 0, -- so its lease is not renewed
    joined_at   BIGINT NOT NULL,
    timeout     BIGINT NOT NULL, -- how long each renewal of its lease lasts
    renewals    BIGINT NOT NULL DEFAULT 0
);

-- In a cluster, one row: see warehouse_version().
CREATE TABLE warehouse_version (
    id     INTEGER PRIMARY KEY,
    number BIGINT NOT NULL
);

CREATE TABLE organizations (
    id         TEXT PRIMARY KEY,
    name       TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    forbids_unrestricted INTEGER NOT NULL DEFAULT 0 -- shares
);
CREATE UNIQUE INDEX organizations_by_name ON organizations (lower(name));

-- A deleted account keeps its row, without anything personal, for what still refers to it.
CREATE TABLE accounts (
    id                 TEXT PRIMARY KEY,
    organization_id    TEXT NOT NULL REFERENCES organizations,
    name               TEXT NOT NULL,
    description        TEXT,
    role               TEXT NOT NULL,    -- explorer, builder or admin
    is_operator        INTEGER NOT NULL, -- also runs the server
    is_service_account INTEGER NOT NULL DEFAULT 1,
    password_hash      TEXT, -- Argon2id
    email              TEXT,
    first_name         TEXT,
    last_name          TEXT,
    created_at         BIGINT NOT NULL,
    suspended_at       BIGINT,
    deleted_at         BIGINT
);
CREATE UNIQUE INDEX accounts_by_name ON accounts (organization_id, lower(name))
WHERE deleted_at IS NULL;
CREATE INDEX accounts_by_role ON accounts (organization_id, role);

CREATE TABLE invites (
    id              TEXT PRIMARY KEY,
    organization_id TEXT NOT NULL REFERENCES organizations,
    inviter_id      TEXT NOT NULL REFERENCES accounts,
    hash            TEXT NOT NULL UNIQUE, -- SHA-256 of its code
    email           TEXT,
    role            TEXT NOT NULL,
    expires_at      BIGINT NOT NULL
);
CREATE INDEX invites_by_organization ON invites (organization_id, expires_at);

-- What a server printed when it started, to log its admin in once.
CREATE TABLE admin_links (
    hash       TEXT PRIMARY KEY, -- SHA-256 of its code
    node_id    TEXT REFERENCES nodes ON DELETE CASCADE,
    expires_at BIGINT NOT NULL
);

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
    parent_id    TEXT REFERENCES tokens ON DELETE CASCADE DEFERRABLE, -- of a short-lived token
    name         TEXT NOT NULL,
    description  TEXT,
    hash         TEXT NOT NULL UNIQUE, -- SHA-256; the token itself is never stored
    read_scaling INTEGER NOT NULL,
    is_login     INTEGER NOT NULL DEFAULT 0, -- given for a password
    databases    TEXT, -- a JSON array of the only names that it sees
    limits       TEXT, -- a JSON object
    created_at   BIGINT NOT NULL,
    expires_at   BIGINT,
    last_used_at BIGINT -- to the minute
);
CREATE INDEX tokens_by_account ON tokens (account_id, parent_id);
CREATE INDEX tokens_by_parent ON tokens (parent_id);
CREATE INDEX tokens_by_expiry ON tokens (expires_at);

CREATE TABLE audit_log (
    organization_id TEXT NOT NULL, -- empty if the caller is unknown
    id              TEXT NOT NULL, -- sorts by time
    logged_at       BIGINT NOT NULL,
    username        TEXT,
    token_id        TEXT,
    peer            TEXT,
    action          TEXT NOT NULL,
    sqlstate        TEXT NOT NULL,
    details         TEXT NOT NULL, -- a JSON object
    PRIMARY KEY (organization_id, id)
);
CREATE INDEX audit_log_by_time ON audit_log (logged_at);

-- What an account has chosen for its writer, or for its replicas. No row means the defaults.
CREATE TABLE instances (
    account_id   TEXT NOT NULL REFERENCES accounts ON DELETE CASCADE,
    read_scaling INTEGER NOT NULL,
    size         TEXT NOT NULL,
    flock_size   INTEGER NOT NULL,
    cooldown     BIGINT, -- NULL for the size's own
    PRIMARY KEY (account_id, read_scaling)
);

CREATE TABLE databases (
    id         TEXT PRIMARY KEY,
    owner_id   TEXT NOT NULL REFERENCES accounts,
    name       TEXT NOT NULL,
    retention  BIGINT NOT NULL, -- how long past states are kept, and the database once dropped
    created_at BIGINT NOT NULL,
    dropped_at BIGINT
);
CREATE UNIQUE INDEX databases_by_name ON databases (owner_id, lower(name)) WHERE dropped_at IS NULL;
CREATE INDEX databases_by_owner ON databases (owner_id);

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
    database_id           TEXT REFERENCES databases ON DELETE CASCADE, -- NULL during an import
    kind                  TEXT NOT NULL, -- see heads/record.h
    name                  TEXT,
    map_id                TEXT REFERENCES maps,
    wal_id                TEXT,
    wal_length            BIGINT NOT NULL,
    checkpoint_wal_id     TEXT,
    checkpoint_wal_length BIGINT NOT NULL,
    -- Of a head: a bit for each WAL that a writer may have appended to since this row was written.
    growing_wals          INTEGER NOT NULL DEFAULT 0,
    created_at            BIGINT NOT NULL,
    -- Of a head in a cluster: the one node that may move it, and what its writes must show.
    -- Of a draft: the node that is writing it.
    node_id               TEXT REFERENCES nodes ON DELETE SET NULL,
    fence                 BIGINT NOT NULL DEFAULT 0,
    definitions           TEXT -- see struct definitions_tag
);
CREATE INDEX snapshots_by_node ON snapshots (node_id) WHERE node_id IS NOT NULL;
CREATE INDEX snapshots_by_database ON snapshots (database_id, kind, created_at);
CREATE INDEX snapshots_drafted ON snapshots (node_id) WHERE kind = 'draft';
CREATE INDEX snapshots_by_map ON snapshots (map_id);
CREATE UNIQUE INDEX snapshots_by_name ON snapshots (database_id, lower(name))
WHERE name IS NOT NULL;

-- The snapshots that an owner can list, clone and restore.
CREATE VIEW history AS
SELECT * FROM snapshots WHERE kind IN ('automatic', 'replaced', 'manual', 'named');

-- Fewer snapshots that need the same storage as all of a database's.
CREATE VIEW stored AS
SELECT database_id, map_id, wal_id, max(wal_length) AS wal_length, checkpoint_wal_id,
       max(checkpoint_wal_length) AS checkpoint_wal_length
FROM snapshots
GROUP BY database_id, map_id, wal_id, checkpoint_wal_id;

-- How much each snapshot holds, whatever it has in common with others.
CREATE VIEW snapshot_sizes AS
SELECT snapshots.id, coalesce(block_bytes, 0) + wal_length + checkpoint_wal_length AS bytes
FROM snapshots
LEFT JOIN maps ON maps.id = map_id;

-- The four tables of a cluster's store: see src/depot. One machine leaves them empty.

CREATE TABLE depot (
    only_row   INTEGER PRIMARY KEY CHECK (only_row = 1),
    id         TEXT NOT NULL, -- which the bucket's label repeats
    is_labeled INTEGER NOT NULL DEFAULT 0
);

-- A piece of a segment, a WAL or a file, kept as one object of the bucket.
CREATE TABLE extents (
    id         TEXT PRIMARY KEY,
    object_id  TEXT NOT NULL,
    kind       TEXT NOT NULL,   -- segment, wal or file
    start      BIGINT NOT NULL, -- in slots of a segment, and otherwise in bytes
    stop       BIGINT NOT NULL, -- one past the last
    bytes      BIGINT NOT NULL,
    parts      BYTEA NOT NULL,  -- their slots and checksums
    is_stored  INTEGER NOT NULL DEFAULT 0,
    dropped_at BIGINT
);
CREATE INDEX extents_by_object ON extents (object_id, stop);
CREATE INDEX extents_dropped ON extents (dropped_at) WHERE dropped_at IS NOT NULL;

-- The newest bytes of a WAL object.
CREATE TABLE wal_tails (
    wal_id  TEXT NOT NULL,
    stop    BIGINT NOT NULL, -- the object's length with them
    content BYTEA NOT NULL,
    PRIMARY KEY (wal_id, stop)
);

-- Those that are running, and that the collector waits for.
CREATE TABLE backups (
    id         TEXT PRIMARY KEY,
    expires_at BIGINT NOT NULL -- by the catalog's clock
);

CREATE TABLE shares (
    id              TEXT PRIMARY KEY,
    token           TEXT NOT NULL UNIQUE, -- the secret part of its URL
    url             TEXT NOT NULL,
    owner_id        TEXT NOT NULL REFERENCES accounts,
    database_id     TEXT NOT NULL REFERENCES databases,
    name            TEXT NOT NULL,
    access          TEXT NOT NULL DEFAULT 'ORGANIZATION', -- or RESTRICTED or UNRESTRICTED
    visibility      TEXT NOT NULL DEFAULT 'DISCOVERABLE', -- or HIDDEN
    update_mode     TEXT NOT NULL DEFAULT 'AUTOMATIC',    -- or MANUAL
    include_pattern TEXT, -- a JSON array; NULL shows everything
    -- What readers know it by, and the id of its filtered snapshot. A new pattern gets a new one,
    -- which revokes whatever was opened under the old.
    source_id       TEXT NOT NULL UNIQUE,
    filtered_from   TEXT,   -- the snapshot that the filtered one was derived from, as JSON
    filtered_at     BIGINT, -- when that was the head
    revision        BIGINT NOT NULL DEFAULT 0,
    created_at      BIGINT NOT NULL,
    updated_at      BIGINT NOT NULL
);
CREATE UNIQUE INDEX shares_by_name ON shares (owner_id, lower(name));
CREATE INDEX shares_by_database ON shares (database_id);

CREATE TABLE share_grants (
    share_id    TEXT NOT NULL REFERENCES shares ON DELETE CASCADE,
    account_id  TEXT REFERENCES accounts ON DELETE CASCADE, -- either this
    role_id     TEXT REFERENCES roles ON DELETE CASCADE,    -- or this
    privilege   TEXT NOT NULL, -- read, or write, which implies it
    schema_name TEXT,          -- the only one that may be written
    granted_at  BIGINT NOT NULL
);
CREATE UNIQUE INDEX share_grants_by_share
    ON share_grants (share_id, coalesce(account_id, role_id), privilege,
                     lower(coalesce(schema_name, '')));
CREATE INDEX share_grants_by_account ON share_grants (account_id, share_id);
CREATE INDEX share_grants_by_role ON share_grants (role_id, share_id);

CREATE TABLE attachments (
    account_id TEXT NOT NULL REFERENCES accounts ON DELETE CASCADE,
    alias      TEXT NOT NULL,
    share_id   TEXT NOT NULL REFERENCES shares ON DELETE CASCADE
);
CREATE UNIQUE INDEX attachments_by_alias ON attachments (account_id, lower(alias));
CREATE INDEX attachments_by_share ON attachments (share_id, account_id);

CREATE TABLE uploads (
    id         TEXT PRIMARY KEY,
    account_id TEXT NOT NULL,
    path       TEXT NOT NULL UNIQUE, -- what SQL calls it
    bytes      BIGINT NOT NULL,
    expires_at BIGINT NOT NULL
);

CREATE TABLE exports (
    id         TEXT PRIMARY KEY,
    account_id TEXT NOT NULL,
    source_id  TEXT NOT NULL,
    name       TEXT NOT NULL, -- of the file
    content    TEXT,          -- its snapshot and storage version; NULL while it is being stored
    bytes      BIGINT NOT NULL,
    expires_at BIGINT NOT NULL
);
CREATE INDEX exports_by_account ON exports (account_id);

-- What a cluster's store must keep besides databases.
CREATE VIEW kept_files AS
SELECT id FROM uploads UNION ALL SELECT id FROM exports;

-- Connections to other servers, and the datasets and targets that use them.
CREATE TABLE syncs (
    id                TEXT PRIMARY KEY,
    kind              TEXT NOT NULL, -- connection, dataset or target
    account_id        TEXT NOT NULL REFERENCES accounts,
    token_id          TEXT, -- whose rights it runs with; may be gone. NULL for the account's own
    connection_id     TEXT REFERENCES syncs DEFERRABLE,
    settings          TEXT NOT NULL, -- a JSON object, as the API takes it, without credentials
    credentials       TEXT,          -- see warehouse/vault.h
    status            TEXT NOT NULL DEFAULT 'new',
    status_error      TEXT,
    outcome           TEXT, -- a JSON object, from the last run that succeeded
    -- While these differ, the next run loads everything.
    generation        BIGINT NOT NULL DEFAULT 1,
    loaded_generation BIGINT NOT NULL DEFAULT 0,
    failures          BIGINT NOT NULL DEFAULT 0, -- in a row
    run_id            TEXT, -- while it runs
    node_id           TEXT REFERENCES nodes ON DELETE SET NULL, -- and where
    due_at            BIGINT,
    output_at         BIGINT,
    created_at        BIGINT NOT NULL,
    updated_at        BIGINT NOT NULL,
    archived_at       BIGINT
);
CREATE INDEX syncs_by_account ON syncs (account_id, kind, created_at);
CREATE INDEX syncs_by_connection ON syncs (connection_id);
CREATE INDEX syncs_by_due_time ON syncs (due_at);
CREATE INDEX syncs_by_node ON syncs (node_id) WHERE node_id IS NOT NULL;
CREATE INDEX syncs_running ON syncs (account_id) WHERE run_id IS NOT NULL;

CREATE TABLE sync_runs (
    id           TEXT PRIMARY KEY, -- also that of the run's token
    sync_id      TEXT NOT NULL REFERENCES syncs ON DELETE CASCADE,
    status       TEXT NOT NULL DEFAULT 'running',
    status_error TEXT,
    row_count    BIGINT NOT NULL DEFAULT 0,
    notes        TEXT NOT NULL DEFAULT '[]',
    started_at   BIGINT NOT NULL,
    finished_at  BIGINT
);
CREATE INDEX sync_runs_by_sync ON sync_runs (sync_id, started_at);

-- What each share shows. `snapshot_id` is NULL if that is the database's head. `is_derived` marks a
-- snapshot that follows the head, and is brought up to date on demand.
CREATE VIEW share_sources AS
SELECT *,
       CASE WHEN include_pattern IS NOT NULL THEN source_id
            WHEN update_mode = 'MANUAL' THEN id END AS snapshot_id,
       CASE WHEN include_pattern IS NOT NULL AND update_mode = 'AUTOMATIC' THEN 1 ELSE 0 END
           AS is_derived
FROM shares;

CREATE VIEW share_details AS
SELECT shares.*, databases.name AS database_name, owner.name AS owner, owner.organization_id
FROM share_sources shares
JOIN databases ON databases.id = shares.database_id
JOIN accounts owner ON owner.id = shares.owner_id;

-- Each grant, for every account that it reaches.
CREATE VIEW share_rights AS
SELECT share_id, account_id, privilege, schema_name FROM share_grants
UNION ALL
SELECT share_id, account_roles.account_id, privilege, schema_name
FROM account_roles CROSS JOIN share_grants -- in this order: a share may have many grants
WHERE share_grants.role_id = account_roles.role_id;

-- Who may read which share.
CREATE VIEW share_readers AS
SELECT shares.id AS share_id, reader.id AS account_id
FROM shares
JOIN accounts owner ON owner.id = shares.owner_id
JOIN organizations ON organizations.id = owner.organization_id
JOIN accounts reader
  ON reader.id = owner.id
  OR (shares.access = 'UNRESTRICTED' AND forbids_unrestricted = 0)
  OR (shares.access <> 'RESTRICTED' AND reader.organization_id = owner.organization_id)
  OR EXISTS (SELECT 1 FROM share_rights WHERE share_id = shares.id AND account_id = reader.id);

-- What each account sees under which name. A source is a database or a share. `may_write` is 2 for
-- all of it, and 1 for some schemas.
CREATE VIEW workspaces AS
SELECT owner_id AS account_id, name AS alias, id AS source_id, id AS database_id,
       NULL AS snapshot_id, NULL AS url, NULL AS share_id, 0 AS is_derived, 1 AS is_owner,
       2 AS may_write
FROM databases
WHERE dropped_at IS NULL
UNION ALL
SELECT attachments.account_id, alias, source_id, database_id, snapshot_id, url, shares.id,
       is_derived, 0,
       coalesce((SELECT CASE WHEN schema_name IS NULL THEN 2 ELSE 1 END FROM share_rights
                 WHERE share_rights.share_id = shares.id AND privilege = 'write'
                   AND share_rights.account_id = attachments.account_id
                 ORDER BY 1 DESC LIMIT 1), 0)
FROM attachments
JOIN share_sources shares ON shares.id = attachments.share_id
JOIN share_readers USING (share_id, account_id);
