-- What is the same in every database: Postgres's types and catalog relations, with its OIDs. They
-- are tables because a query would bind a list of values anew each time.

CREATE SCHEMA md_information_schema.pg;

-- `routine` starts the names of the type's input and output routines.
CREATE TABLE md_information_schema.pg.types AS
WITH scalars(oid, name, sql_name, array_oid, length, kind, category, routine) AS (VALUES
    (16, 'bool', 'boolean', 1000, 1, 'b', 'B', 'bool'),
    (17, 'bytea', 'bytea', 1001, -1, 'b', 'U', 'bytea'),
    (18, 'char', '"char"', 1002, 1, 'b', 'Z', 'char'),
    (19, 'name', 'name', 1003, 64, 'b', 'S', 'name'),
    (20, 'int8', 'bigint', 1016, 8, 'b', 'N', 'int8'),
    (21, 'int2', 'smallint', 1005, 2, 'b', 'N', 'int2'),
    (22, 'int2vector', 'int2vector', 1006, -1, 'b', 'A', 'int2vector'),
    (23, 'int4', 'integer', 1007, 4, 'b', 'N', 'int4'),
    (24, 'regproc', 'regproc', 1008, 4, 'b', 'N', 'regproc'),
    (25, 'text', 'text', 1009, -1, 'b', 'S', 'text'),
    (26, 'oid', 'oid', 1028, 4, 'b', 'N', 'oid'),
    (27, 'tid', 'tid', 1010, 6, 'b', 'U', 'tid'),
    (28, 'xid', 'xid', 1011, 4, 'b', 'U', 'xid'),
    (29, 'cid', 'cid', 1012, 4, 'b', 'U', 'cid'),
    (30, 'oidvector', 'oidvector', 1013, -1, 'b', 'A', 'oidvector'),
    (114, 'json', 'json', 199, -1, 'b', 'U', 'json_'),
    (142, 'xml', 'xml', 143, -1, 'b', 'U', 'xml_'),
    (600, 'point', 'point', 1017, 16, 'b', 'G', 'point_'),
    (650, 'cidr', 'cidr', 651, -1, 'b', 'I', 'cidr_'),
    (700, 'float4', 'real', 1021, 4, 'b', 'N', 'float4'),
    (701, 'float8', 'double precision', 1022, 8, 'b', 'N', 'float8'),
    (705, 'unknown', 'unknown', 0, -2, 'p', 'X', 'unknown'),
    (790, 'money', 'money', 791, 8, 'b', 'N', 'cash_'),
    (829, 'macaddr', 'macaddr', 1040, 6, 'b', 'U', 'macaddr_'),
    (869, 'inet', 'inet', 1041, -1, 'b', 'I', 'inet_'),
    (1033, 'aclitem', 'aclitem', 1034, 12, 'b', 'U', 'aclitem'),
    (1042, 'bpchar', 'character', 1014, -1, 'b', 'S', 'bpchar'),
    (1043, 'varchar', 'character varying', 1015, -1, 'b', 'S', 'varchar'),
    (1082, 'date', 'date', 1182, 4, 'b', 'D', 'date_'),
    (1083, 'time', 'time without time zone', 1183, 8, 'b', 'D', 'time_'),
    (1114, 'timestamp', 'timestamp without time zone', 1115, 8, 'b', 'D', 'timestamp_'),
    (1184, 'timestamptz', 'timestamp with time zone', 1185, 8, 'b', 'D', 'timestamptz_'),
    (1186, 'interval', 'interval', 1187, 16, 'b', 'T', 'interval_'),
    (1266, 'timetz', 'time with time zone', 1270, 12, 'b', 'D', 'timetz_'),
    (1560, 'bit', 'bit', 1561, -1, 'b', 'V', 'bit_'),
    (1562, 'varbit', 'bit varying', 1563, -1, 'b', 'V', 'varbit_'),
    (1700, 'numeric', 'numeric', 1231, -1, 'b', 'N', 'numeric_'),
    (2202, 'regprocedure', 'regprocedure', 2207, 4, 'b', 'N', 'regprocedure'),
    (2205, 'regclass', 'regclass', 2210, 4, 'b', 'N', 'regclass'),
    (2206, 'regtype', 'regtype', 2211, 4, 'b', 'N', 'regtype'),
    (2249, 'record', 'record', 2287, -1, 'p', 'P', 'record_'),
    (2275, 'cstring', 'cstring', 1263, -2, 'p', 'P', 'cstring_'),
    (2276, 'any', '"any"', 0, 4, 'p', 'P', 'any_'),
    (2277, 'anyarray', 'anyarray', 0, -1, 'p', 'P', 'anyarray_'),
    (2278, 'void', 'void', 0, 4, 'p', 'P', 'void_'),
    (2279, 'trigger', 'trigger', 0, 4, 'p', 'P', 'trigger_'),
    (2281, 'internal', 'internal', 0, 8, 'p', 'P', 'internal_'),
    (2283, 'anyelement', 'anyelement', 0, 4, 'p', 'P', 'anyelement_'),
    (2950, 'uuid', 'uuid', 2951, 16, 'b', 'U', 'uuid_'),
    (3802, 'jsonb', 'jsonb', 3807, -1, 'b', 'U', 'jsonb_'),
    (3838, 'event_trigger', 'event_trigger', 0, 4, 'p', 'P', 'event_trigger_'),
    (4089, 'regnamespace', 'regnamespace', 4090, 4, 'b', 'N', 'regnamespace'),
    (4096, 'regrole', 'regrole', 4097, 4, 'b', 'N', 'regrole'))
SELECT oid::uint32 AS oid, name, sql_name, length::int2 AS length, kind, category,
       0::uint32 AS element, array_oid::uint32 AS array_oid, routine,
       if(category = 'S', 100, 0)::uint32 AS "collation"
FROM scalars
UNION ALL
SELECT array_oid::uint32, '_' || name, sql_name || '[]', -1::int2, kind, 'A', oid::uint32,
       0::uint32, 'array_', if(category = 'S', 100, 0)::uint32
FROM scalars WHERE array_oid <> 0;

CREATE MACRO brood_builtin_types() AS TABLE FROM md_information_schema.pg.types;

CREATE TABLE md_information_schema.pg.relations AS
SELECT oid::uint32 AS oid, 'pg_catalog' AS schema, name, if(oid < 12000, 'r', 'v') AS kind
FROM (VALUES
    (2600, 'pg_aggregate'), (2601, 'pg_am'), (2602, 'pg_amop'), (2603, 'pg_amproc'),
    (2604, 'pg_attrdef'), (1249, 'pg_attribute'), (1261, 'pg_auth_members'), (1260, 'pg_authid'),
    (12081, 'pg_available_extensions'), (2605, 'pg_cast'), (1259, 'pg_class'),
    (3456, 'pg_collation'), (2606, 'pg_constraint'), (2607, 'pg_conversion'), (1262, 'pg_database'),
    (2964, 'pg_db_role_setting'), (826, 'pg_default_acl'), (2608, 'pg_depend'),
    (2609, 'pg_description'), (3501, 'pg_enum'), (3466, 'pg_event_trigger'), (3079, 'pg_extension'),
    (2328, 'pg_foreign_data_wrapper'), (1417, 'pg_foreign_server'), (3118, 'pg_foreign_table'),
    (12010, 'pg_group'), (2610, 'pg_index'), (12043, 'pg_indexes'), (2611, 'pg_inherits'),
    (3394, 'pg_init_privs'), (2612, 'pg_language'), (2995, 'pg_largeobject_metadata'),
    (12073, 'pg_locks'), (12038, 'pg_matviews'), (2615, 'pg_namespace'), (2616, 'pg_opclass'),
    (2617, 'pg_operator'), (2753, 'pg_opfamily'), (3350, 'pg_partitioned_table'),
    (12018, 'pg_policies'), (3256, 'pg_policy'), (12090, 'pg_prepared_xacts'), (1255, 'pg_proc'),
    (6104, 'pg_publication'), (6237, 'pg_publication_namespace'), (6106, 'pg_publication_rel'),
    (3541, 'pg_range'), (12257, 'pg_replication_slots'), (2618, 'pg_rewrite'), (12000, 'pg_roles'),
    (12023, 'pg_rules'), (3596, 'pg_seclabel'), (2224, 'pg_sequence'), (12048, 'pg_sequences'),
    (12104, 'pg_settings'), (12005, 'pg_shadow'), (1214, 'pg_shdepend'), (2396, 'pg_shdescription'),
    (12222, 'pg_stat_activity'), (12142, 'pg_stat_all_tables'), (12266, 'pg_stat_database'),
    (12253, 'pg_stat_gssapi'), (12227, 'pg_stat_replication'), (12249, 'pg_stat_ssl'),
    (12192, 'pg_stat_user_indexes'), (12161, 'pg_stat_user_tables'),
    (12179, 'pg_statio_user_tables'), (3381, 'pg_statistic_ext'), (12053, 'pg_stats'),
    (6100, 'pg_subscription'), (12033, 'pg_tables'), (1213, 'pg_tablespace'),
    (12126, 'pg_timezone_names'), (2620, 'pg_trigger'), (3602, 'pg_ts_config'), (1247, 'pg_type'),
    (12014, 'pg_user'), (1418, 'pg_user_mapping'), (12327, 'pg_user_mappings'),
    (12028, 'pg_views')) _(oid, name);

CREATE MACRO brood_builtin_relations() AS TABLE FROM md_information_schema.pg.relations;
