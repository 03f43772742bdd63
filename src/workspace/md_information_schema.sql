-- MotherDuck's views. Each is a list that the gateway makes for the asking account:
-- brood_list('x') is the result of its operation `list_x`, as JSON.

CREATE VIEW audit_log AS
SELECT unnest(system.main.from_json(system.main.brood_list('audit_log'), '[{
    "logged_at": "TIMESTAMPTZ", "username": "VARCHAR", "action": "VARCHAR", "sqlstate": "VARCHAR",
    "details": "JSON", "token_id": "UUID", "peer": "VARCHAR"
}]'), max_depth := 2);

CREATE VIEW all_databases AS
SELECT unnest(system.main.from_json(system.main.brood_list('all_databases'), '[{
    "alias": "VARCHAR", "is_attached": "BOOLEAN", "type": "VARCHAR",
    "fully_qualified_name": "VARCHAR"
}]'), max_depth := 2);

CREATE VIEW databases AS
SELECT name, uuid, created_ts, false AS transient,
       system.main.to_days(retention_days) AS historical_snapshot_retention, 'DEFAULT' AS type
FROM (SELECT unnest(system.main.from_json(system.main.brood_list('databases'), '[{
    "name": "VARCHAR", "uuid": "UUID", "created_ts": "TIMESTAMPTZ", "retention_days": "INTEGER"
}]'), max_depth := 2));

CREATE VIEW database_snapshots AS
SELECT unnest(system.main.from_json(system.main.brood_list('database_snapshots'), '[{
    "database_name": "VARCHAR", "database_id": "UUID", "snapshot_id": "UUID",
    "snapshot_name": "VARCHAR", "created_ts": "TIMESTAMP", "active_bytes": "UBIGINT",
    "bytes_written": "UBIGINT", "bytes_deleted": "UBIGINT", "user_name": "VARCHAR",
    "user_id": "UUID"
}]'), max_depth := 2);

-- Brood has neither a failsafe period nor transient databases.
CREATE VIEW storage_info AS
SELECT * EXCLUDE (retention_days), 0::UBIGINT AS failsafe_bytes, false AS transient,
       system.main.to_days(retention_days) AS historical_snapshot_retention,
       system.main.now() AS computed_ts
FROM (SELECT unnest(system.main.from_json(system.main.brood_list('storage_info'), '[{
    "user_name": "VARCHAR", "database_name": "VARCHAR", "database_id": "UUID",
    "created_ts": "TIMESTAMPTZ", "deleted_ts": "TIMESTAMPTZ", "active_bytes": "UBIGINT",
    "historical_bytes": "UBIGINT", "retained_for_clone_bytes": "UBIGINT",
    "retention_days": "INTEGER"
}]'), max_depth := 2));

CREATE VIEW owned_shares AS
SELECT unnest(system.main.from_json(system.main.brood_list('owned_shares'), '[{
    "name": "VARCHAR", "url": "VARCHAR", "source_db_name": "VARCHAR", "source_db_uuid": "UUID",
    "access": "VARCHAR", "grants": [{"username": "VARCHAR", "access": "VARCHAR"}],
    "visibility": "VARCHAR", "update": "VARCHAR", "created_ts": "TIMESTAMPTZ",
    "include_pattern": ["VARCHAR"]
}]'), max_depth := 2);

CREATE VIEW shared_with_me AS
SELECT unnest(system.main.from_json(system.main.brood_list('shared_with_me'), '[{
    "name": "VARCHAR", "url": "VARCHAR", "created_ts": "TIMESTAMPTZ", "update": "VARCHAR",
    "access": "VARCHAR", "owner": "VARCHAR", "visibility": "VARCHAR", "updated_ts": "TIMESTAMPTZ"
}]'), max_depth := 2);

-- A client has no DuckDB of its own, and transactions and spill are not counted by statement.
CREATE VIEW query_history AS
SELECT query_id, query_text, start_time, end_time,
       system.main.to_seconds(execution_time) AS execution_time,
       system.main.to_seconds(wait_time) AS wait_time,
       system.main.to_seconds(total_elapsed_time) AS total_elapsed_time,
       error_message, error_type, user_agent, user_name, query_nr, NULL::UBIGINT AS transaction_nr,
       connection_id, NULL::UUID AS duckdb_id, NULL::VARCHAR AS duckdb_version, instance_type,
       query_type, bytes_uploaded, bytes_downloaded, NULL::UBIGINT AS bytes_spilled_to_disk,
       duckling_id, session_name, system.main.to_seconds(cpu_time) AS cpu_time, cache_hit, pid
FROM (SELECT unnest(system.main.from_json(system.main.brood_list('query_history'), '[{
    "query_id": "UUID", "query_text": "VARCHAR", "start_time": "TIMESTAMPTZ",
    "end_time": "TIMESTAMPTZ", "execution_time": "DOUBLE", "wait_time": "DOUBLE",
    "total_elapsed_time": "DOUBLE", "error_message": "VARCHAR", "error_type": "VARCHAR",
    "user_agent": "VARCHAR", "user_name": "VARCHAR", "query_nr": "UBIGINT",
    "connection_id": "UUID", "instance_type": "VARCHAR", "query_type": "VARCHAR",
    "bytes_uploaded": "UBIGINT", "bytes_downloaded": "UBIGINT", "duckling_id": "VARCHAR",
    "session_name": "VARCHAR", "cpu_time": "DOUBLE", "cache_hit": "BOOLEAN", "pid": "INTEGER"
}]'), max_depth := 2));

CREATE VIEW recent_queries AS FROM query_history;

CREATE VIEW compute_usage AS
SELECT unnest(system.main.from_json(system.main.brood_list('compute_usage'), '[{
    "start_time": "TIMESTAMPTZ", "end_time": "TIMESTAMPTZ", "user_id": "UUID",
    "user_name": "VARCHAR", "duckling_id": "VARCHAR", "duckling_size": "VARCHAR",
    "duckling_size_multiplier": "DOUBLE", "is_read_scaling": "BOOLEAN", "uptime_seconds": "DOUBLE",
    "queries": "UBIGINT", "cpu_seconds": "DOUBLE", "cache_hits": "UBIGINT"
}]'), max_depth := 2);
