-- The tables of pg_catalog that have rows, with PostgreSQL 15's columns in its order. Everything
-- is owned by role 10, the session's account.

CREATE MACRO pg_namespace() AS TABLE
SELECT oid, name AS nspname, 10::uint32 AS nspowner, NULL::text[] AS nspacl,
       2615::uint32 AS tableoid, 0::uint32 AS xmin
FROM brood_schemas();

CREATE MACRO pg_class() AS TABLE
SELECT oid, name AS relname, namespace AS relnamespace, 0::uint32 AS reltype,
       0::uint32 AS reloftype, 10::uint32 AS relowner,
       (CASE kind WHEN 'r' THEN 2 WHEN 'i' THEN 403 ELSE 0 END)::uint32 AS relam,
       0::uint32 AS relfilenode, 0::uint32 AS reltablespace, 0 AS relpages,
       -1::real AS reltuples,
       0 AS relallvisible, 0::uint32 AS reltoastrelid, has_index AS relhasindex,
       false AS relisshared, if(schema = 'pg_temp_1', 't', 'p') AS relpersistence, kind AS relkind,
       column_count::int2 AS relnatts, check_count::int2 AS relchecks, false AS relhasrules,
       -- Postgres enforces foreign keys with triggers, and psql looks for them only if this is set.
       is_linked AS relhastriggers,
       false AS relhassubclass, false AS relrowsecurity, false AS relforcerowsecurity,
       true AS relispopulated, if(kind = 'r', 'd', 'n') AS relreplident, false AS relispartition,
       0::uint32 AS relrewrite, 0::uint32 AS relfrozenxid, 0::uint32 AS relminmxid,
       NULL::text[] AS relacl, NULL::text[] AS reloptions, NULL::text AS relpartbound,
       1259::uint32 AS tableoid, 0::uint32 AS xmin
FROM brood_relations();

-- Takes pg_class's place in a statement that asks for reltuples. Counts cannot be kept.
CREATE MACRO brood_counted_pg_class() AS TABLE
SELECT c.* REPLACE (
    coalesce(row_count, CASE relkind WHEN 'i' THEN 0 WHEN 'S' THEN 1 ELSE -1 END)::real
    AS reltuples)
FROM pg_class() c LEFT JOIN brood_row_counts() USING (oid);

CREATE MACRO pg_attribute() AS TABLE
SELECT relation AS attrelid, name AS attname, type AS atttypid, -1 AS attstattarget,
       length AS attlen, number AS attnum, (element <> 0)::int AS attndims, -1 AS attcacheoff,
       modifier AS atttypmod, length IN (1, 2, 4, 8) AS attbyval, 'i' AS attalign,
       if(length < 0, 'x', 'p') AS attstorage, '' AS attcompression, not_null AS attnotnull,
       has_default AS atthasdef, false AS atthasmissing, '' AS attidentity,
       if(is_generated, 's', '') AS attgenerated, false AS attisdropped, true AS attislocal,
       0 AS attinhcount, "collation" AS attcollation, NULL::text[] AS attacl,
       NULL::text[] AS attoptions, NULL::text[] AS attfdwoptions, NULL::text AS attmissingval
FROM brood_attributes();

CREATE MACRO pg_attrdef() AS TABLE
SELECT brood_plain_oid(relation, name) AS oid, relation AS adrelid, number AS adnum,
       "default" AS adbin
FROM brood_columns() WHERE "default" IS NOT NULL;

CREATE MACRO pg_type() AS TABLE
SELECT oid, name AS typname, namespace AS typnamespace, 10::uint32 AS typowner, length AS typlen,
       length IN (1, 2, 4, 8) AS typbyval, kind AS typtype, category AS typcategory,
       oid IN (16, 25, 26, 701, 1184, 1186, 1562) AS typispreferred, true AS typisdefined,
       ',' AS typdelim, 0::uint32 AS typrelid, 0::uint32 AS typsubscript, element AS typelem,
       array_oid AS typarray, brood_routine_oid(routine || 'in') AS typinput,
       brood_routine_oid(routine || 'out') AS typoutput,
       brood_routine_oid(routine || 'recv') AS typreceive,
       brood_routine_oid(routine || 'send') AS typsend, 0::uint32 AS typmodin,
       0::uint32 AS typmodout, 0::uint32 AS typanalyze, 'i' AS typalign,
       if(length < 0, 'x', 'p') AS typstorage, false AS typnotnull, 0::uint32 AS typbasetype,
       -1 AS typtypmod, 0 AS typndims, "collation" AS typcollation, NULL::text AS typdefaultbin,
       NULL::text AS typdefault, NULL::text[] AS typacl, 1247::uint32 AS tableoid
FROM brood_types();

CREATE MACRO pg_enum() AS TABLE
SELECT brood_plain_oid(e.oid, label) AS oid, e.oid AS enumtypid, place::real AS enumsortorder,
       label AS enumlabel
FROM brood_enums() e, unnest(labels) WITH ORDINALITY _(label, place);

CREATE MACRO pg_index() AS TABLE
SELECT oid AS indexrelid, relation AS indrelid, len(numbers)::int2 AS indnatts,
       indnatts AS indnkeyatts, is_unique AS indisunique, false AS indnullsnotdistinct,
       is_primary AS indisprimary, false AS indisexclusion, true AS indimmediate,
       false AS indisclustered, true AS indisvalid, false AS indcheckxmin, true AS indisready,
       true AS indislive, false AS indisreplident, numbers AS indkey,
       [0::uint32 FOR _ IN numbers] AS indcollation, [1978::uint32 FOR _ IN numbers] AS indclass,
       [0::int2 FOR _ IN numbers] AS indoption,
       nullif(array_to_string(list_where(keys, [_ = 0 FOR _ IN numbers]), ', '), '') AS indexprs,
       NULL::text AS indpred
FROM brood_indexes();

CREATE MACRO pg_constraint() AS TABLE
SELECT oid, name AS conname, namespace AS connamespace, kind AS contype, false AS condeferrable,
       false AS condeferred, true AS convalidated, relation AS conrelid, 0::uint32 AS contypid,
       index_oid AS conindid, 0::uint32 AS conparentid, coalesce(parent, 0) AS confrelid,
       if(kind = 'f', 'a', ' ') AS confupdtype, confupdtype AS confdeltype,
       if(kind = 'f', 's', ' ') AS confmatchtype, true AS conislocal, 0 AS coninhcount,
       kind <> 'c' AS connoinherit, numbers AS conkey, parent_numbers AS confkey,
       NULL::uint32[] AS conpfeqop, NULL::uint32[] AS conppeqop, NULL::uint32[] AS conffeqop,
       NULL::int2[] AS confdelsetcols, NULL::uint32[] AS conexclop, expression AS conbin,
       2606::uint32 AS tableoid
FROM brood_linked_constraints();

CREATE MACRO pg_sequence() AS TABLE
SELECT oid AS seqrelid, 20::uint32 AS seqtypid, start_value AS seqstart,
       increment_by AS seqincrement, max_value AS seqmax, min_value AS seqmin, 1::int8 AS seqcache,
       cycle AS seqcycle
FROM brood_sequences();

CREATE MACRO pg_description() AS TABLE
SELECT object AS objoid, catalog AS classoid, part AS objsubid, comment AS description
FROM (FROM brood_comments()
      UNION ALL
      SELECT relation, 1259::uint32, number, comment FROM brood_columns()
      WHERE comment IS NOT NULL);

-- A macro takes and returns whatever it is given, which Postgres calls "any".
CREATE MACRO pg_proc() AS TABLE
SELECT oid, name AS proname, namespace AS pronamespace, 10::uint32 AS proowner,
       if(source IS NULL, 12, 14)::uint32 AS prolang, 1::real AS procost, 0::real AS prorows,
       0::uint32 AS provariadic, 0::uint32 AS prosupport, 'f' AS prokind, false AS prosecdef,
       false AS proleakproof, false AS proisstrict, returns_rows AS proretset, 'v' AS provolatile,
       's' AS proparallel, len(parameters)::int2 AS pronargs, 0::int2 AS pronargdefaults,
       if(returns_rows, 2249, 2276)::uint32 AS prorettype,
       [2276::uint32 FOR _ IN parameters] AS proargtypes, NULL::uint32[] AS proallargtypes,
       NULL::text[] AS proargmodes, parameters AS proargnames, NULL::text AS proargdefaults,
       NULL::uint32[] AS protrftypes, coalesce(source, name) AS prosrc, NULL::text AS probin,
       NULL::text AS prosqlbody, NULL::text[] AS proconfig, NULL::text[] AS proacl,
       1255::uint32 AS tableoid
FROM brood_routines();

CREATE MACRO pg_database() AS TABLE
SELECT brood_plain_oid('', alias) AS oid, alias AS datname, 10::uint32 AS datdba, 6 AS encoding,
       'c' AS datlocprovider, false AS datistemplate, true AS datallowconn, -1 AS datconnlimit,
       0::uint32 AS datfrozenxid, 0::uint32 AS datminmxid, 1663::uint32 AS dattablespace,
       'C' AS datcollate, 'C' AS datctype, NULL::text AS daticulocale, NULL::text AS datcollversion,
       NULL::text[] AS datacl
FROM md_information_schema.main.all_databases;

CREATE MACRO pg_roles() AS TABLE
SELECT md_user() AS rolname, false AS rolsuper, true AS rolinherit, false AS rolcreaterole,
       false AS rolcreatedb, true AS rolcanlogin, false AS rolreplication, -1 AS rolconnlimit,
       '********' AS rolpassword, NULL::timestamptz AS rolvaliduntil, false AS rolbypassrls,
       NULL::text[] AS rolconfig, 10::uint32 AS oid;

CREATE MACRO pg_authid() AS TABLE FROM pg_roles();

CREATE MACRO pg_am() AS TABLE
SELECT oid::uint32 AS oid, amname, 0::uint32 AS amhandler, amtype, 2601::uint32 AS tableoid
FROM (VALUES (2, 'heap', 't'), (403, 'btree', 'i')) _(oid, amname, amtype);

CREATE MACRO pg_opclass() AS TABLE
SELECT 1978::uint32 AS oid, 403::uint32 AS opcmethod, 'any_ops' AS opcname,
       11::uint32 AS opcnamespace, 10::uint32 AS opcowner, 0::uint32 AS opcfamily,
       2276::uint32 AS opcintype, true AS opcdefault, 0::uint32 AS opckeytype,
       2616::uint32 AS tableoid;

CREATE MACRO pg_collation() AS TABLE
SELECT oid::uint32 AS oid, collname, 11::uint32 AS collnamespace, 10::uint32 AS collowner,
       collprovider, true AS collisdeterministic, -1 AS collencoding, 'C' AS collcollate,
       'C' AS collctype, NULL::text AS colliculocale, NULL::text AS collversion,
       3456::uint32 AS tableoid
FROM (VALUES (100, 'default', 'd'), (950, 'C', 'c')) _(oid, collname, collprovider);

CREATE MACRO pg_language() AS TABLE
SELECT oid::uint32 AS oid, lanname, 10::uint32 AS lanowner, false AS lanispl,
       oid = 14 AS lanpltrusted, 0::uint32 AS lanplcallfoid, 0::uint32 AS laninline,
       0::uint32 AS lanvalidator, NULL::text[] AS lanacl, 2612::uint32 AS tableoid
FROM (VALUES (12, 'internal'), (14, 'sql')) _(oid, lanname);

CREATE MACRO pg_tablespace() AS TABLE
SELECT 1663::uint32 AS oid, 'pg_default' AS spcname, 10::uint32 AS spcowner, NULL::text[] AS spcacl,
       NULL::text[] AS spcoptions;
