-- Which objects the catalog shows, and their OIDs.
--
-- An OID is a uint32, which a catalog query sends as Postgres's type oid.
--
-- DuckDB numbers objects anew at every attach, so an OID is made from the object's name instead.

CREATE MACRO brood_is_shown(database) AS database IN (system.main.current_database(), 'temp');

-- Postgres has no name for what lies in a nested schema.
CREATE MACRO brood_in_shown_schema(id) AS
id IN (SELECT oid FROM duckdb_schemas()
       WHERE brood_is_shown(database_name) AND parent_schema IS NULL);

CREATE MACRO brood_schema(database, schema) AS if(database = 'temp', 'pg_temp_1', schema);

CREATE MACRO brood_is_current(database) AS
if(lower(database) = lower(system.main.current_database()), true,
   error('cross-database references are not implemented: "' || database || '"'));

-- For catalogs with few rows, or whose OIDs nothing joins on. Lower OIDs are Postgres's own.
CREATE MACRO brood_plain_oid(owner, name) AS (16384 + hash(owner, name) % 2147467264)::uint32;

-- Thousands of names will collide in 31 bits, so those that do are ranked. The lists that are
-- ranked separately but share pg_class each have a `band` of OIDs, 0 to 3.
CREATE MACRO brood_oid(band, owner, name) AS
(16383 + band::int8 * 536866816 + hash(owner, name) % 134216704 * 4 +
 row_number() OVER (PARTITION BY hash(owner, name) % 134216704 ORDER BY owner, name))::uint32;

CREATE MACRO brood_namespace(schema) AS
(CASE schema WHEN 'pg_catalog' THEN 11 WHEN 'information_schema' THEN 13000 WHEN 'main' THEN 2200
             ELSE brood_plain_oid('', schema) END)::uint32;

-- Drivers tell how to read a type from the names of its input and output routines.
CREATE MACRO brood_routine_oid(name) AS brood_plain_oid('pg_catalog', name);

-- The schemas that an unqualified name is sought in, in order.
CREATE MACRO brood_path() AS
list_concat(['pg_temp_1', 'pg_catalog'], system.main.current_schemas(false),
            [system.main.current_schema(), 'main']);

CREATE MACRO brood_qualified(schema, name, is_visible) AS
if(is_visible, '', quote_ident(schema) || '.') || quote_ident(name);

CREATE MACRO brood_name_list(_names) AS
concat('(', list_aggregate([quote_ident(_) FOR _ IN _names], 'string_agg', ', '), ')');
