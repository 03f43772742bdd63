-- The views of information_schema. The rewriter adds the prefix to their names.

CREATE MACRO information_schema_schemata() AS TABLE
SELECT current_database() AS catalog_name, name AS schema_name, md_user() AS schema_owner,
       unnest(NULL::STRUCT(default_character_set_catalog text, default_character_set_schema text,
                           default_character_set_name text, sql_path text))
FROM brood_schemas();

CREATE MACRO information_schema_tables() AS TABLE
SELECT current_database() AS table_catalog, schema AS table_schema, name AS table_name,
       CASE WHEN kind = 'v' THEN 'VIEW' WHEN schema = 'pg_temp_1' THEN 'LOCAL TEMPORARY'
            ELSE 'BASE TABLE' END AS table_type,
       unnest(NULL::STRUCT(self_referencing_column_name text, reference_generation text,
           user_defined_type_catalog text, user_defined_type_schema text,
           user_defined_type_name text)),
       if(kind = 'r', 'YES', 'NO') AS is_insertable_into, 'NO' AS is_typed,
       NULL::text AS commit_action, comment AS table_comment
FROM brood_tables() LEFT JOIN brood_comments() ON object = oid AND catalog = 1259;

CREATE MACRO information_schema_columns() AS TABLE
SELECT current_database() AS table_catalog, schema AS table_schema, table_name,
       c.name AS column_name, number::int AS ordinal_position,
       if(is_generated, NULL, "default") AS column_default,
       if(not_null, 'NO', 'YES') AS is_nullable, if(element = 0, sql_name, 'ARRAY') AS data_type,
       NULL::int AS character_maximum_length,
       if(type = 25, 1073741824, NULL) AS character_octet_length,
       _pg_numeric_precision(type, modifier) AS numeric_precision,
       CASE WHEN type = 1700 THEN 10 WHEN category = 'N' THEN 2 END AS numeric_precision_radix,
       _pg_numeric_scale(type, modifier) AS numeric_scale,
       _pg_datetime_precision(type, modifier) AS datetime_precision,
       unnest(NULL::STRUCT(interval_type text, interval_precision int, character_set_catalog text,
           character_set_schema text, character_set_name text, collation_catalog text,
           collation_schema text, collation_name text, domain_catalog text, domain_schema text,
           domain_name text)),
       current_database() AS udt_catalog, 'pg_catalog' AS udt_schema, t.name AS udt_name,
       unnest(NULL::STRUCT(scope_catalog text, scope_schema text, scope_name text,
           maximum_cardinality int)),
       number::text AS dtd_identifier, 'NO' AS is_self_referencing, 'NO' AS is_identity,
       unnest(NULL::STRUCT(identity_generation text, identity_start text, identity_increment text,
           identity_maximum text, identity_minimum text)),
       'NO' AS identity_cycle, if(c.is_generated, 'ALWAYS', 'NEVER') AS is_generated,
       if(c.is_generated, "default", NULL) AS generation_expression,
       if(c.kind = 'r', 'YES', 'NO') AS is_updatable, comment AS column_comment
FROM brood_columns() c JOIN brood_builtin_types() t ON t.oid = c.type;

CREATE MACRO information_schema_views() AS TABLE
SELECT current_database() AS table_catalog, schema AS table_schema, name AS table_name,
       definition AS view_definition, 'NONE' AS check_option, 'NO' AS is_updatable,
       'NO' AS is_insertable_into, 'NO' AS is_trigger_updatable, 'NO' AS is_trigger_deletable,
       'NO' AS is_trigger_insertable_into
FROM brood_views();

CREATE MACRO information_schema_table_constraints() AS TABLE
SELECT current_database() AS constraint_catalog, schema AS constraint_schema,
       name AS constraint_name, current_database() AS table_catalog, schema AS table_schema,
       table_name, kind_name AS constraint_type, 'NO' AS is_deferrable, 'NO' AS initially_deferred,
       'YES' AS enforced, if(kind = 'u', 'YES', NULL) AS nulls_distinct
FROM brood_constraints();

CREATE MACRO information_schema_key_column_usage() AS TABLE
SELECT current_database() AS constraint_catalog, schema AS constraint_schema,
       name AS constraint_name, current_database() AS table_catalog, schema AS table_schema,
       table_name, unnest(columns) AS column_name,
       generate_subscripts(columns, 1)::int AS ordinal_position,
       unnest(if(kind = 'f', parent_places, NULL))::int AS position_in_unique_constraint
FROM brood_linked_constraints() WHERE kind <> 'c';

CREATE MACRO information_schema_constraint_column_usage() AS TABLE
SELECT current_database() AS table_catalog, schema AS table_schema,
       coalesce(parent_name, table_name) AS table_name,
       unnest(if(kind = 'f', parent_columns, columns)) AS column_name,
       current_database() AS constraint_catalog, schema AS constraint_schema,
       name AS constraint_name
FROM brood_constraints();

CREATE MACRO information_schema_constraint_table_usage() AS TABLE
SELECT DISTINCT * EXCLUDE (column_name) FROM information_schema_constraint_column_usage();

CREATE MACRO information_schema_referential_constraints() AS TABLE
SELECT current_database() AS constraint_catalog, schema AS constraint_schema,
       name AS constraint_name, current_database() AS unique_constraint_catalog,
       schema AS unique_constraint_schema, parent_key AS unique_constraint_name,
       'NONE' AS match_option, 'NO ACTION' AS update_rule, 'NO ACTION' AS delete_rule
FROM brood_linked_constraints() WHERE kind = 'f';

CREATE MACRO information_schema_check_constraints() AS TABLE
SELECT current_database() AS constraint_catalog, schema AS constraint_schema,
       name AS constraint_name, expression AS check_clause
FROM brood_constraints() WHERE kind = 'c';

CREATE MACRO information_schema_sequences() AS TABLE
SELECT current_database() AS sequence_catalog, schema AS sequence_schema, name AS sequence_name,
       'bigint' AS data_type, 64 AS numeric_precision, 2 AS numeric_precision_radix,
       0 AS numeric_scale, start_value::text AS start_value, min_value::text AS minimum_value,
       max_value::text AS maximum_value, increment_by::text AS increment,
       if(cycle, 'YES', 'NO') AS cycle_option
FROM brood_sequences();

CREATE MACRO information_schema_routines() AS TABLE
SELECT current_database() AS specific_catalog, s.name AS specific_schema,
       r.name || '_' || r.oid AS specific_name, current_database() AS routine_catalog,
       s.name AS routine_schema, r.name AS routine_name, 'FUNCTION' AS routine_type,
       if(returns_rows, 'record', '"any"') AS data_type, 'SQL' AS routine_body,
       source AS routine_definition, 'SQL' AS external_language
FROM brood_routines() r JOIN brood_schemas() s ON s.oid = r.namespace WHERE source IS NOT NULL;

CREATE MACRO information_schema_table_privileges() AS TABLE
SELECT md_user() AS grantor, md_user() AS grantee, current_database() AS table_catalog,
       schema AS table_schema, name AS table_name, 'SELECT' AS privilege_type,
       'NO' AS is_grantable, 'YES' AS with_hierarchy
FROM brood_tables();

CREATE MACRO information_schema_role_table_grants() AS TABLE
FROM information_schema_table_privileges();

CREATE MACRO information_schema_character_sets() AS TABLE
SELECT NULL::text AS character_set_catalog, NULL::text AS character_set_schema,
       'UTF8' AS character_set_name, 'UCS' AS character_repertoire, 'UTF8' AS form_of_use,
       current_database() AS default_collate_catalog, 'pg_catalog' AS default_collate_schema,
       'C' AS default_collate_name;
