-- The objects of the current database and the session's temporary ones, with their OIDs.
--
-- An OID is a uint32, which a catalog query sends as Postgres's type oid.
--
-- DuckDB numbers objects anew at every attach, so an OID is made from the object's name instead.
-- Each scan of a duckdb_*() function costs time in proportion to all attached tables, so these
-- macros are cut such that a caller scans no more of them than it needs.

CREATE MACRO brood_is_shown(database) AS database IN (system.main.current_database(), 'temp');
CREATE MACRO brood_schema(database, schema) AS if(database = 'temp', 'pg_temp_1', schema);

CREATE MACRO brood_is_current(database) AS
if(lower(database) = lower(system.main.current_database()), true,
   error('cross-database references are not implemented: "' || database || '"'));

-- For catalogs with few rows, or whose OIDs nothing joins on. Lower OIDs are Postgres's own.
CREATE MACRO brood_plain_oid(owner, name) AS (16384 + hash(owner, name) % 2147467264)::uint32;

-- Thousands of names will collide in 31 bits, so those that do are ranked. The lists that are
-- ranked separately but share pg_class each have a `band` of OIDs, 0 to 3.
CREATE MACRO brood_band_start(band) AS (16384 + band::int8 * 536866816)::uint32;
CREATE MACRO brood_oid(band, owner, name) AS
(brood_band_start(band) + hash(owner, name) % 134216704 * 4 - 1 +
 row_number() OVER (PARTITION BY hash(owner, name) % 134216704 ORDER BY owner, name))::uint32;

-- Always true, but a search for one OID contradicts it in other bands, which are then not scanned.
CREATE MACRO brood_in_band(oid, band) AS
oid >= brood_band_start(band) AND oid < brood_band_start(band + 1);

CREATE MACRO brood_namespace(schema) AS
(CASE schema WHEN 'pg_catalog' THEN 11 WHEN 'information_schema' THEN 13000 WHEN 'main' THEN 2200
             ELSE brood_plain_oid('', schema) END)::uint32;

CREATE MACRO brood_schemas() AS TABLE
SELECT brood_namespace(name) AS oid, name
FROM (SELECT brood_schema(database_name, schema_name) AS name FROM duckdb_schemas()
      WHERE brood_is_shown(database_name) AND parent_schema IS NULL
      UNION SELECT unnest(['pg_catalog', 'information_schema']));

-- Tables and views. `id` is DuckDB's number.
CREATE MACRO brood_tables() AS TABLE
SELECT brood_oid(0, schema, name) AS oid, *
FROM (SELECT table_oid AS id, brood_schema(database_name, schema_name) AS schema,
             table_name AS name, 'r' AS kind, estimated_size AS row_count, column_count,
             check_constraint_count AS check_count, index_count > 0 AS has_index, comment
      FROM duckdb_tables() WHERE brood_is_shown(database_name)
      UNION ALL
      SELECT view_oid, brood_schema(database_name, schema_name), view_name, 'v', -1, column_count,
             0, false, comment
      FROM duckdb_views() WHERE brood_is_shown(database_name) AND NOT internal);

CREATE MACRO brood_views() AS TABLE
SELECT t.oid, t.schema, t.name,
       regexp_extract(v.sql, '(?s)^(?:"[^"]*"|[^"])*? AS (.*)$', 1) AS definition
FROM duckdb_views() v JOIN brood_tables() t ON t.id = v.view_oid;

CREATE MACRO brood_sequences() AS TABLE
SELECT brood_schema(database_name, schema_name) AS schema, sequence_name AS name,
       brood_oid(3, schema, name) AS oid, start_value, min_value, max_value, increment_by, cycle,
       last_value, comment
FROM duckdb_sequences() WHERE brood_is_shown(database_name);

CREATE MACRO brood_columns() AS TABLE
SELECT t.oid AS relation, t.schema, t.name AS table_name, t.kind, column_name AS name,
       column_index::int2 AS number, brood_type_oid(data_type)::uint32 AS type,
       brood_type_modifier(data_type)::int AS modifier, NOT is_nullable AS not_null,
       column_default AS "default", is_generated, c.comment
FROM duckdb_columns() c JOIN brood_tables() t ON t.id = c.table_oid;

-- Postgres does not count NOT NULL among constraints.
CREATE MACRO brood_bare_constraints() AS TABLE
SELECT brood_schema(database_name, schema_name) AS schema, table_name, table_oid AS table_id,
       constraint_name AS name, brood_oid(1, schema, table_name || ' ' || name) AS oid,
       lower(constraint_type[1]) AS kind, constraint_type AS kind_name, expression,
       constraint_column_names AS columns, referenced_table AS parent_name,
       referenced_column_names AS parent_columns,
       [(_ + 1)::int2 FOR _ IN constraint_column_indexes] AS numbers
FROM duckdb_constraints() WHERE brood_is_shown(database_name) AND constraint_type <> 'NOT NULL';

CREATE MACRO brood_constraints() AS TABLE
SELECT c.*, t.oid AS relation, brood_namespace(c.schema) AS namespace
FROM brood_bare_constraints() c JOIN brood_tables() t ON t.id = c.table_id;

-- Each foreign key with the unique key that it refers to, which DuckDB keeps in the same schema.
CREATE MACRO brood_linked_constraints() AS TABLE
WITH constraints AS MATERIALIZED (FROM brood_constraints()),
links AS (
    SELECT DISTINCT ON (f.oid) f.oid, k.relation AS parent, k.name AS parent_key, k.oid AS key_oid,
           [list_position([lower(n) FOR n IN k.columns], lower(_)) FOR _ IN f.parent_columns]
               AS parent_places,
           k.numbers AS key_numbers
    FROM constraints f
    JOIN constraints k ON k.schema = f.schema AND lower(k.table_name) = lower(f.parent_name)
    WHERE f.kind = 'f' AND k.kind IN ('p', 'u') AND len(k.columns) = len(parent_places)
      AND list_count(parent_places) = len(parent_places)
    ORDER BY f.oid, k.kind, k.name)
SELECT *, if(kind IN ('p', 'u'), oid, coalesce(key_oid, 0)) AS index_oid,
       list_select(key_numbers, parent_places) AS parent_numbers
FROM constraints LEFT JOIN links USING (oid);

-- The tables at either end of a foreign key.
CREATE MACRO brood_linked_tables() AS TABLE
SELECT DISTINCT brood_schema(database_name, schema_name) AS linked_schema, linked_name
FROM (SELECT *, unnest([lower(table_name), lower(referenced_table)]) AS linked_name
      FROM duckdb_constraints()
      WHERE brood_is_shown(database_name) AND referenced_table IS NOT NULL);

CREATE MACRO brood_created_indexes() AS TABLE
SELECT brood_schema(database_name, schema_name) AS schema, index_name AS name,
       brood_oid(2, schema, name) AS oid, table_oid AS table_id, table_name, is_unique,
       expressions::text[] AS keys, comment
FROM duckdb_indexes() WHERE brood_is_shown(database_name);

-- `keys` is SQL text. A key that is no plain column has the number 0.
CREATE MACRO brood_bare_indexes() AS TABLE
SELECT oid, schema, name, table_id, true AS is_unique, kind = 'p' AS is_primary,
       [quote_ident(_) FOR _ IN columns] AS keys, numbers, table_name
FROM brood_bare_constraints() WHERE kind IN ('p', 'u')
UNION ALL
SELECT oid, schema, name, table_id, is_unique, false,
       list(coalesce(quote_ident(column_name), key) ORDER BY place),
       list(coalesce(column_index, 0)::int2 ORDER BY place), i.table_name
FROM (SELECT *, unnest(keys) AS key, generate_subscripts(keys, 1) AS place
      FROM brood_created_indexes()) i
LEFT JOIN (FROM duckdb_columns() SEMI JOIN duckdb_indexes() USING (table_oid))
  ON table_oid = table_id
 AND lower(column_name) = if(key LIKE '(%', NULL, brood_name_parts(key)[-1])
GROUP BY ALL;

CREATE MACRO brood_indexes() AS TABLE
SELECT i.*, t.oid AS relation
FROM brood_bare_indexes() i JOIN brood_tables() t ON t.id = i.table_id;

CREATE MACRO brood_relations() AS TABLE
SELECT *, brood_namespace(schema) AS namespace
FROM (SELECT oid, schema, name, kind, row_count, column_count, check_count, has_index
      FROM brood_tables() WHERE brood_in_band(oid, 0) AND kind IN ('r', 'v')
      UNION ALL
      SELECT oid, schema, name, 'i', 0, len(numbers), 0, false
      FROM brood_bare_constraints() WHERE brood_in_band(oid, 1) AND kind IN ('p', 'u')
      UNION ALL
      SELECT oid, schema, name, 'i', 0, len(keys), 0, false
      FROM brood_created_indexes() WHERE brood_in_band(oid, 2)
      UNION ALL
      SELECT oid, schema, name, 'S', 1, 0, 0, false
      FROM brood_sequences() WHERE brood_in_band(oid, 3)
      UNION ALL
      SELECT oid, schema, name, kind, -1, 0, 0, false FROM brood_builtin_relations());

-- The columns of tables, views and indexes, from one scan. An index's expression counts as text.
CREATE MACRO brood_attributes() AS TABLE
SELECT oid AS relation, if(key = 0, 'expr', column_name) AS name,
       coalesce(place, column_index)::int2 AS number,
       brood_type_oid(if(key = 0, 'VARCHAR', data_type))::uint32 AS type,
       if(key = 0, -1, brood_type_modifier(data_type))::int AS modifier,
       key IS NULL AND NOT is_nullable AS not_null,
       key IS NULL AND column_default IS NOT NULL AS has_default,
       key IS NULL AND c.is_generated AS is_generated
FROM duckdb_columns() c
JOIN (SELECT oid, id, NULL AS key, NULL AS place FROM brood_tables() WHERE brood_in_band(oid, 0)
      UNION ALL
      SELECT oid, table_id, unnest(numbers), generate_subscripts(numbers, 1)
      FROM brood_bare_indexes() WHERE oid >= brood_band_start(1)) ON id = table_oid
WHERE key IS NULL OR column_index = greatest(key, 1);

CREATE MACRO brood_enums() AS TABLE
SELECT brood_schema(database_name, schema_name) AS schema, type_name AS name,
       brood_oid(0, schema, name) AS oid, labels, comment
FROM duckdb_types() WHERE brood_is_shown(database_name) AND NOT internal AND logical_type = 'ENUM';

CREATE MACRO brood_types() AS TABLE
SELECT *, 11::uint32 AS namespace FROM brood_builtin_types()
UNION ALL BY NAME
SELECT oid, name, quote_ident(name) AS sql_name, 4::int2 AS length, 'e' AS kind, 'E' AS category,
       0::uint32 AS element, 0::uint32 AS array_oid, 'enum_' AS routine, 0::uint32 AS "collation",
       brood_namespace(schema) AS namespace
FROM brood_enums();

-- Drivers tell how to read a type from the names of its input and output routines.
CREATE MACRO brood_routine_oid(name) AS brood_plain_oid('pg_catalog', name);

CREATE MACRO brood_type_routines() AS TABLE
SELECT DISTINCT routine || suffix AS name, brood_routine_oid(name) AS oid
FROM (SELECT routine FROM brood_builtin_types() UNION SELECT 'enum_'),
     unnest(['in', 'out', 'recv', 'send']) _(suffix);

CREATE MACRO brood_routines() AS TABLE
SELECT (brood_routine_oid(function_name) - 1 + row_number() OVER (
            PARTITION BY function_name
            ORDER BY database_name, schema_name, parameters))::uint32 AS oid,
       function_name AS name,
       brood_namespace(brood_schema(database_name, schema_name)) AS namespace,
       function_type = 'table_macro' AS returns_rows, parameters, macro_definition AS source,
       comment
FROM duckdb_functions() WHERE brood_is_shown(database_name) AND NOT internal
UNION ALL
SELECT oid, name, 11::uint32, false, [], NULL, NULL FROM brood_type_routines();
