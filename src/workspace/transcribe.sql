-- What transcribe.c needs to know of a database. These are temporary macros of its connection.

CREATE TEMP MACRO quoted(name) AS '"' || replace(name, '"', '""') || '"';

-- Each schema's name as SQL writes it, after those of the schemas around it. Only the outermost,
-- its `root`, can be on a search path.
CREATE TEMP MACRO schema_paths(db) AS TABLE
WITH RECURSIVE paths (schema_oid, root, path) AS (
    SELECT oid, quoted(schema_name), quoted(schema_name) FROM system.main.duckdb_schemas()
    WHERE database_name = db AND parent_schema_oid IS NULL
    UNION ALL
    SELECT oid, root, path || '.' || quoted(schema_name)
    FROM system.main.duckdb_schemas() JOIN paths ON parent_schema_oid = paths.schema_oid
)
FROM paths;

-- Creating or listing a constraint looks up the macros that it calls, and DuckDB copies tables before
-- macros. So the original's schemas are searched, though only after DuckDB's own functions.
CREATE TEMP MACRO search_path(db) AS TABLE
SELECT 'system.main,' || string_agg(DISTINCT quoted(db) || '.' || root, ',') FROM schema_paths(db);

-- In order of creation, which in a copy puts a table after those that it refers to. `links` is NULL
-- unless it also refers to itself: then it is a query for the rows that do.
CREATE TEMP MACRO table_plans(db) AS TABLE
WITH stored AS (
    SELECT table_oid, string_agg(quoted(column_name), ', ' ORDER BY column_index) AS columns
    FROM system.main.duckdb_columns()
    WHERE database_name = db AND NOT is_generated
    GROUP BY table_oid
), loops AS (
    SELECT table_oid,
           string_agg('SELECT c.n, p.n FROM numbered c JOIN numbered p ON ' || array_to_string(
               list_transform(constraint_column_names, lambda name, i:
                   'c.r.' || quoted(name) || ' = p.r.' || quoted(referenced_column_names[i])),
               ' AND '), ' UNION ALL ') AS links
    FROM system.main.duckdb_constraints()
    WHERE database_name = db AND lower(referenced_table) = lower(table_name)
    GROUP BY table_oid
)
SELECT root, path || '.' || quoted(table_name), columns, links
FROM system.main.duckdb_tables()
JOIN schema_paths(db) USING (schema_oid)
JOIN stored USING (table_oid)
LEFT JOIN loops USING (table_oid)
ORDER BY table_oid;

CREATE TEMP MACRO trigger_plans(db) AS TABLE
SELECT root, sql FROM system.main.duckdb_triggers() JOIN schema_paths(db) USING (schema_oid)
ORDER BY trigger_oid;

CREATE TEMP MACRO unquoted(text) AS regexp_replace(text, '"[^"]*"|''[^'']*''', '', 'g');

-- A struct's field may be named like a type, but a space follows it.
CREATE TEMP MACRO is_new_type(type) AS
regexp_matches(unquoted(type), '\b((VARIANT|TUPLE|TYPE|TIMESTAMPTZ_NS)($|[,()\[])|GEOMETRY\()');

CREATE TEMP MACRO named(kind, schema, name) AS format('{} "{}.{}"', kind, schema, name);

-- What the storage format of DuckDB 1.4 cannot hold, the most specific first.
CREATE TEMP MACRO obstacles(db) AS TABLE
WITH definitions (object, text) AS (
    SELECT named('table', schema_name, table_name), sql FROM system.main.duckdb_tables()
    WHERE database_name = db
    UNION ALL
    SELECT named('view', schema_name, view_name), sql FROM system.main.duckdb_views()
    WHERE database_name = db
    UNION ALL
    SELECT named('macro', schema_name, function_name),
           concat(macro_definition, ' ', array_to_string(parameter_types, ' '))
    FROM system.main.duckdb_functions() WHERE database_name = db
), found (rank, phrase) AS (
    SELECT 1, format('column "{}" of "{}.{}" has type {}', column_name, schema_name, table_name,
                     data_type)
    FROM system.main.duckdb_columns() WHERE database_name = db AND is_new_type(data_type)
    UNION ALL
    SELECT 2, format('{} is a {}', named('type', schema_name, type_name), logical_type)
    FROM system.main.duckdb_types()
    WHERE database_name = db AND NOT internal AND is_new_type(logical_type)
    UNION ALL
    SELECT 3, object || ' uses type TIMESTAMPTZ_NS' FROM definitions
    WHERE regexp_matches(regexp_replace(text, '''[^'']*''', '', 'g'), '(?i)\bTIMESTAMPTZ_NS\b')
    UNION ALL
    SELECT 4, format('{} has trigger "{}"', named('table', schema_name, table_name), trigger_name)
    FROM system.main.duckdb_triggers() WHERE database_name = db
    UNION ALL
    SELECT 5, format('schema "{}" is inside schema "{}"', schema_name, parent_schema)
    FROM system.main.duckdb_schemas() WHERE database_name = db AND parent_schema_oid IS NOT NULL
)
SELECT phrase FROM found ORDER BY rank, phrase LIMIT 1;
