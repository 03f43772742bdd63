-- The objects of the current database and the session's temporary ones. The rows of each macro here
-- are kept until a definition changes: see "Listings" in README.md.

-- The longest scan comes first.
CREATE MACRO brood_bare_columns() AS TABLE
SELECT brood_schema(database_name, schema_name) AS schema, table_name,
       table_oid IN (SELECT view_oid FROM duckdb_views()) AS in_view, column_name AS name,
       column_index::int2 AS number, brood_type_oid(data_type)::uint32 AS type,
       brood_type_modifier(data_type)::int AS modifier, NOT is_nullable AS not_null,
       column_default AS "default", is_generated, comment
FROM duckdb_columns() WHERE brood_in_shown_schema(schema_oid) AND NOT internal;

CREATE MACRO brood_schemas() AS TABLE
SELECT brood_namespace(name) AS oid, name
FROM (SELECT brood_schema(database_name, schema_name) AS name FROM duckdb_schemas()
      WHERE brood_is_shown(database_name) AND parent_schema IS NULL
      UNION SELECT unnest(['pg_catalog', 'information_schema']));

-- Tables and views. Each has a column, so describing one needs no scan of duckdb_tables().
CREATE MACRO brood_tables() AS TABLE
SELECT brood_oid(0, schema, table_name) AS oid, schema, table_name AS name,
       if(in_view, 'v', 'r') AS kind, count(*) AS column_count
FROM brood_bare_columns() GROUP BY schema, table_name, in_view;

CREATE MACRO brood_columns() AS TABLE
SELECT oid AS relation, kind, c.*
FROM brood_bare_columns() c JOIN brood_tables() t ON t.schema = c.schema AND t.name = table_name;

CREATE MACRO brood_views() AS TABLE
SELECT oid, schema, name,
       regexp_extract(sql, '(?s)^(?:"[^"]*"|[^"])*? AS (.*)$', 1) AS definition, comment
FROM duckdb_views()
JOIN brood_tables() ON name = view_name AND schema = brood_schema(database_name, schema_name)
WHERE brood_in_shown_schema(schema_oid);

CREATE MACRO brood_row_counts() AS TABLE
SELECT oid, estimated_size AS row_count
FROM duckdb_tables()
JOIN brood_tables() ON name = table_name AND schema = brood_schema(database_name, schema_name)
WHERE brood_in_shown_schema(schema_oid);

CREATE MACRO brood_sequences() AS TABLE
SELECT brood_schema(database_name, schema_name) AS schema, sequence_name AS name,
       brood_oid(3, schema, name) AS oid, start_value, min_value, max_value, increment_by, cycle,
       comment
FROM duckdb_sequences() WHERE brood_in_shown_schema(schema_oid);

CREATE MACRO brood_sequence_values() AS TABLE
SELECT brood_schema(database_name, schema_name) AS schema, sequence_name AS name, last_value
FROM duckdb_sequences() WHERE brood_in_shown_schema(schema_oid);

-- Postgres does not count NOT NULL among constraints, and numbers a table's namesakes.
CREATE MACRO brood_bare_constraints() AS TABLE
SELECT brood_schema(database_name, schema_name) AS schema, table_name,
       row_number() OVER (PARTITION BY table_oid, constraint_name ORDER BY constraint_index)
           AS namesake,
       concat(constraint_name, nullif(namesake - 1, 0)) AS name, lower(constraint_type[1]) AS kind,
       constraint_type AS kind_name, expression, constraint_column_names AS columns,
       referenced_table AS parent_name, referenced_column_names AS parent_columns,
       [(_ + 1)::int2 FOR _ IN constraint_column_indexes] AS numbers
FROM duckdb_constraints() WHERE brood_in_shown_schema(schema_oid) AND constraint_type <> 'NOT NULL';

CREATE MACRO brood_constraints() AS TABLE
SELECT c.*, t.oid AS relation, brood_namespace(c.schema) AS namespace,
       brood_oid(1, c.schema, table_name || ' ' || c.name) AS oid
FROM brood_bare_constraints() c
JOIN brood_tables() t ON t.schema = c.schema AND t.name = table_name;

-- Each foreign key with the unique key that it refers to, which DuckDB keeps in the same schema.
CREATE MACRO brood_linked_constraints() AS TABLE
WITH links AS (
    SELECT DISTINCT ON (f.oid) f.oid, k.relation AS parent, k.name AS parent_key, k.oid AS key_oid,
           [list_position([lower(n) FOR n IN k.columns], lower(_)) FOR _ IN f.parent_columns]
               AS parent_places,
           k.numbers AS key_numbers
    FROM brood_constraints() f
    JOIN brood_constraints() k ON k.schema = f.schema AND lower(k.table_name) = lower(f.parent_name)
    WHERE f.kind = 'f' AND k.kind IN ('p', 'u') AND len(k.columns) = len(parent_places)
      AND list_count(parent_places) = len(parent_places)
    ORDER BY f.oid, k.kind, k.name)
SELECT *, if(kind IN ('p', 'u'), oid, coalesce(key_oid, 0)) AS index_oid,
       list_select(key_numbers, parent_places) AS parent_numbers
FROM brood_constraints() LEFT JOIN links USING (oid);

CREATE MACRO brood_created_indexes() AS TABLE
SELECT brood_schema(database_name, schema_name) AS schema, index_name AS name,
       brood_oid(2, schema, name) AS oid, table_name, is_unique, expressions::text[] AS keys,
       comment
FROM duckdb_indexes() WHERE brood_in_shown_schema(schema_oid);

-- A key is a column's name or, if its number is 0, an expression.
CREATE MACRO brood_indexes() AS TABLE
SELECT oid, schema, name, relation, table_name, true AS is_unique, kind = 'p' AS is_primary,
       columns AS keys, numbers
FROM brood_constraints() WHERE kind IN ('p', 'u')
UNION ALL
SELECT i.oid, i.schema, i.name, t.oid, i.table_name, is_unique, false,
       list(coalesce(c.name, key) ORDER BY place), list(coalesce(number, 0)::int2 ORDER BY place)
FROM (SELECT *, unnest(keys) AS key, generate_subscripts(keys, 1) AS place
      FROM brood_created_indexes()) i
JOIN brood_tables() t ON t.schema = i.schema AND t.name = i.table_name
LEFT JOIN brood_columns() c
  ON relation = t.oid AND lower(c.name) = if(key LIKE '(%', NULL, brood_name_parts(key)[-1])
GROUP BY ALL;

CREATE MACRO brood_constraint_definitions() AS TABLE
SELECT oid AS _key,
       kind_name || ' ' ||
       CASE WHEN kind <> 'c' THEN brood_name_list(columns)
            WHEN expression LIKE '(%' THEN expression ELSE '(' || expression || ')' END ||
       if(kind <> 'f', '',
          ' REFERENCES ' || brood_qualified(schema, parent_name, schema IN brood_path()) ||
          brood_name_list(parent_columns)) AS _value
FROM brood_constraints();

-- Element 1 is the whole statement, and the keys follow.
CREATE MACRO brood_index_definitions() AS TABLE
SELECT oid AS _key,
       [format('CREATE {}INDEX {} ON {} USING btree ({})', if(is_unique, 'UNIQUE ', ''),
               quote_ident(name), brood_qualified(schema, table_name, false),
               list_aggregate(texts, 'string_agg', ', '))] || texts AS _value
FROM (SELECT *, list_transform(keys, lambda _, place: if(numbers[place] = 0, _, quote_ident(_)))
                    AS texts
      FROM brood_indexes());

-- A relation is linked if it is at either end of a foreign key, and visible if its bare name
-- finds it.
CREATE MACRO brood_relations() AS TABLE
SELECT *, brood_namespace(schema) AS namespace,
       schema || '.' || lower(name) IN (
           SELECT schema || '.' || lower(unnest([table_name, parent_name]))
           FROM brood_constraints() WHERE kind = 'f') AS is_linked,
       list_position(brood_path(), schema) AS rank,
       coalesce(rank = min(rank) OVER (PARTITION BY lower(name)), false) AS is_visible,
       brood_qualified(schema, name, is_visible) AS sql_name
FROM (SELECT oid, schema, name, kind, column_count, coalesce(check_count, 0) AS check_count,
             coalesce(has_index, false) AS has_index
      FROM brood_tables()
      LEFT JOIN (SELECT schema, table_name AS name, count(*) FILTER (kind = 'c') AS check_count,
                        bool_or(kind IN ('p', 'u', 'i')) AS has_index
                 FROM (SELECT schema, table_name, kind FROM brood_constraints()
                       UNION ALL SELECT schema, table_name, 'i' FROM brood_created_indexes())
                 GROUP BY ALL) USING (schema, name)
      UNION ALL
      SELECT oid, schema, name, 'i', len(numbers), 0, false
      FROM brood_constraints() WHERE kind IN ('p', 'u')
      UNION ALL SELECT oid, schema, name, 'i', len(keys), 0, false FROM brood_created_indexes()
      UNION ALL SELECT oid, schema, name, 'S', 0, 0, false FROM brood_sequences()
      UNION ALL SELECT oid, schema, name, kind, 0, 0, false FROM brood_builtin_relations());

-- The columns of tables, views and indexes. An index's expression counts as text.
CREATE MACRO brood_attributes() AS TABLE
SELECT c.*, t.length, t.element, t.collation
FROM (SELECT relation, name, number, type, modifier, not_null, "default" IS NOT NULL AS has_default,
             is_generated
      FROM brood_columns()
      UNION ALL
      SELECT oid, coalesce(name, 'expr'), place::int2, coalesce(type, 25), coalesce(modifier, -1),
             false, false, false
      FROM (SELECT oid, relation, unnest(numbers) AS number,
                   generate_subscripts(numbers, 1) AS place
            FROM brood_indexes())
      LEFT JOIN brood_columns() USING (relation, number)) c
JOIN brood_builtin_types() t ON t.oid = c.type;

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

CREATE MACRO brood_comments() AS TABLE
SELECT object, catalog::uint32 AS catalog, part::int AS part, comment
FROM (SELECT oid, 1259, 0, comment
      FROM duckdb_tables()
      JOIN brood_tables() ON name = table_name AND schema = brood_schema(database_name, schema_name)
      WHERE brood_in_shown_schema(schema_oid)
      UNION ALL SELECT oid, 1259, 0, comment FROM brood_views()
      UNION ALL SELECT oid, 1259, 0, comment FROM brood_sequences()
      UNION ALL SELECT oid, 1259, 0, comment FROM brood_created_indexes()
      UNION ALL SELECT oid, 1247, 0, comment FROM brood_enums()) _(object, catalog, part, comment)
WHERE comment IS NOT NULL;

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
