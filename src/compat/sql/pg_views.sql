-- The views of pg_catalog that have rows.

CREATE MACRO pg_tables() AS TABLE
SELECT schema AS schemaname, name AS tablename, md_user() AS tableowner, NULL::text AS tablespace,
       has_index AS hasindexes, false AS hasrules, false AS hastriggers, false AS rowsecurity
FROM brood_relations() WHERE kind = 'r' AND schema <> 'pg_catalog';

CREATE MACRO pg_views() AS TABLE
SELECT schema AS schemaname, name AS viewname, md_user() AS viewowner, definition
FROM brood_views();

CREATE MACRO pg_indexes() AS TABLE
SELECT schema AS schemaname, table_name AS tablename, name AS indexname, NULL::text AS tablespace,
       pg_get_indexdef(i.oid) AS indexdef
FROM brood_indexes() i;

CREATE MACRO pg_sequences() AS TABLE
SELECT schema AS schemaname, name AS sequencename, md_user() AS sequenceowner,
       'bigint' AS data_type, start_value, min_value, max_value, increment_by, cycle,
       1::int8 AS cache_size, last_value
FROM brood_sequences() JOIN brood_sequence_values() USING (schema, name);

CREATE MACRO pg_user() AS TABLE
SELECT rolname AS usename, oid AS usesysid, rolcreatedb AS usecreatedb, rolsuper AS usesuper,
       rolreplication AS userepl, rolbypassrls AS usebypassrls, rolpassword AS passwd,
       rolvaliduntil AS valuntil, rolconfig AS useconfig
FROM pg_roles();

CREATE MACRO pg_shadow() AS TABLE FROM pg_user();

CREATE MACRO pg_settings() AS TABLE
SELECT name, setting, unit, category, short_desc, NULL::text AS extra_desc, context, vartype,
       source, NULL::text AS min_val, NULL::text AS max_val, NULL::text[] AS enumvals, boot_val,
       reset_val, NULL::text AS sourcefile, NULL::int AS sourceline, false AS pending_restart
FROM system.main.brood_settings();

CREATE MACRO pg_timezone_names() AS TABLE FROM system.main.pg_timezone_names();

-- Only the number of rows is kept track of.
CREATE MACRO pg_stat_user_tables() AS TABLE
SELECT oid AS relid, schema AS schemaname, name AS relname,
       unnest(NULL::STRUCT(seq_scan int8, seq_tup_read int8, idx_scan int8, idx_tup_fetch int8,
           n_tup_ins int8, n_tup_upd int8, n_tup_del int8, n_tup_hot_upd int8)),
       row_count AS n_live_tup,
       unnest(NULL::STRUCT(n_dead_tup int8,
           n_mod_since_analyze int8, n_ins_since_vacuum int8, last_vacuum timestamptz,
           last_autovacuum timestamptz, last_analyze timestamptz, last_autoanalyze timestamptz,
           vacuum_count int8, autovacuum_count int8, analyze_count int8, autoanalyze_count int8))
FROM brood_tables() JOIN brood_row_counts() USING (oid);

CREATE MACRO pg_stat_all_tables() AS TABLE FROM pg_stat_user_tables();

-- Sessions must not see one another, so each sees itself.
CREATE MACRO pg_stat_activity() AS TABLE
SELECT brood_plain_oid('', current_database()) AS datid, current_database() AS datname,
       pg_backend_pid() AS pid, 10::uint32 AS usesysid, md_user() AS usename,
       current_setting('application_name') AS application_name, 'active' AS state,
       'client backend' AS backend_type,
       unnest(NULL::STRUCT(leader_pid int4, client_addr text, client_hostname text,
           client_port int4, backend_start timestamptz, xact_start timestamptz,
           query_start timestamptz, state_change timestamptz, wait_event_type text, wait_event text,
           backend_xid int8, backend_xmin int8, query_id int8, query text));
