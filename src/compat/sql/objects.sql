-- The objects of the current database and the session's temporary ones, with their OIDs.
--
-- An OID is a uint32, which a catalog query sends as Postgres's type oid.
--
-- DuckDB numbers objects anew at every attach, so an OID is made from the object's name instead.
-- Each scan of a duckdb_*() function costs time in proportion to all attached tables, so these
-- macros are cut such that a caller scans no more of them than it needs.

CREATE MACRO brood_is_shown(database) AS database IN (system.main.current_database(), 'temp');
CREATE MACRO brood_schema(database, schema) AS if(database = 'temp', 'pg_temp', schema);

CREATE MACRO brood_is_current(database) AS
if(lower(database) = lower(system.main.current_database()), true,
   error('cross-database references are not implemented: "' || database || '"'));

-- For catalogs with few rows, or whose OIDs nothing joins on. Lower OIDs are Postgres's own.
CREATE MACRO brood_plain_oid(owner, name) AS (16384 + hash(owner, name) % 2147467264)::uint32;

-- Thousands of names will collide in 31 bits, so those that do are ranked. `source` (0 to 3) tells
-- apart the lists that are ranked separately but share pg_class.
CREATE MACRO brood_oid(source, owner, name) AS
(16383 + hash(owner, name) % 134216704 * 16 + source * 4 +
 row_number() OVER (PARTITION BY hash(owner, name) % 134216704 ORDER BY owner, name))::uint32;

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
WITH constraints AS MATERIALIZED (FROM brood_constraints())
SELECT DISTINCT ON (c.oid)
       c.*, k.relation AS parent, k.name AS parent_key,
       if(c.kind IN ('p', 'u'), c.oid, coalesce(k.oid, 0)) AS index_oid,
       [list_position(k.lower_columns, lower(_)) FOR _ IN c.parent_columns] AS parent_places,
       if(c.kind = 'f', list_select(k.numbers, list_filter(parent_places, lambda _: _ > 0)), NULL)
           AS parent_numbers
FROM constraints c
LEFT JOIN (SELECT *, [lower(_) FOR _ IN columns] AS lower_columns FROM constraints
           WHERE kind IN ('p', 'u')) k
  ON k.schema = c.schema AND lower(k.table_name) = lower(c.parent_name)
 AND list_sort(k.lower_columns) = list_sort([lower(_) FOR _ IN c.parent_columns])
ORDER BY c.oid, k.kind, k.name;

CREATE MACRO brood_created_indexes() AS TABLE
SELECT brood_schema(database_name, schema_name) AS schema, index_name AS name,
       brood_oid(2, schema, name) AS oid, table_oid AS table_id, is_unique,
       expressions::text[] AS keys, comment
FROM duckdb_indexes() WHERE brood_is_shown(database_name);

-- `keys` is SQL text. A key that is no plain column has the number 0.
CREATE MACRO brood_indexes() AS TABLE
SELECT i.*, t.oid AS relation, t.name AS table_name
FROM (SELECT oid, schema, name, table_id, true AS is_unique, kind = 'p' AS is_primary,
             [quote_ident(_) FOR _ IN columns] AS keys, numbers
      FROM brood_bare_constraints() WHERE kind IN ('p', 'u')
      UNION ALL
      SELECT oid, schema, name, table_id, is_unique, false,
             list(coalesce(quote_ident(column_name), key) ORDER BY place),
             list(coalesce(column_index, 0)::int2 ORDER BY place)
      FROM (SELECT *, unnest(keys) AS key, generate_subscripts(keys, 1) AS place
            FROM brood_created_indexes())
      LEFT JOIN duckdb_columns()
        ON table_oid = table_id AND lower(column_name) = brood_name_parts(key)[-1]
       AND NOT starts_with(key, '(')
      GROUP BY ALL) i
JOIN brood_tables() t ON t.id = i.table_id;

CREATE MACRO brood_relations() AS TABLE
SELECT *, brood_namespace(schema) AS namespace
FROM (SELECT oid, schema, name, kind, row_count, column_count, check_count, has_index
      FROM brood_tables()
      UNION ALL SELECT oid, schema, name, 'i', 0, len(numbers), 0, false
                FROM brood_bare_constraints() WHERE kind IN ('p', 'u')
      UNION ALL SELECT oid, schema, name, 'i', 0, len(keys), 0, false FROM brood_created_indexes()
      UNION ALL SELECT oid, schema, name, 'S', 1, 0, 0, false FROM brood_sequences()
      UNION ALL SELECT oid, schema, name, kind, -1, 0, 0, false FROM brood_builtin_relations());

-- The columns of tables, views and indexes. An index's expression counts as text.
CREATE MACRO brood_attributes() AS TABLE
WITH columns AS MATERIALIZED (FROM brood_columns())
SELECT relation, name, number, type, modifier, not_null, "default", is_generated FROM columns
UNION ALL
SELECT i.oid, coalesce(name, 'expr'), place::int2, coalesce(type, 25::uint32), coalesce(modifier, -1),
       false, NULL, false
FROM (SELECT oid, relation, unnest(numbers) AS number, generate_subscripts(numbers, 1) AS place
      FROM brood_indexes()) i
LEFT JOIN columns USING (relation, number);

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
            PARTITION BY function_name ORDER BY database_name, schema_name, parameters))::uint32 AS oid,
       function_name AS name, brood_namespace(brood_schema(database_name, schema_name)) AS namespace,
       function_type = 'table_macro' AS returns_rows, parameters, macro_definition AS source, comment
FROM duckdb_functions() WHERE brood_is_shown(database_name) AND NOT internal
UNION ALL
SELECT oid, name, 11::uint32, false, [], NULL, NULL FROM brood_type_routines();
