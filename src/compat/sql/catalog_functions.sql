-- Postgres's functions on the catalog, and the two halves of each of regclass and its like:
-- brood_from_TYPE turns a name or number into an OID, and brood_show_TYPE an OID into a name.
--
-- An argument is pasted into the body, so a subquery's own columns are named _key and _value, lest
-- they capture the caller's.

-- Names

CREATE MACRO current_schemas(implicit) AS
list_filter(brood_path(), lambda _schema, _place:
            _place > if(implicit, 1, 2) AND list_position(brood_path(), _schema) = _place);

CREATE MACRO brood_missing(kind, name) AS
if(name IS NULL, NULL, error(kind || ' "' || name || '" does not exist'));

CREATE MACRO to_regclass(_name) AS
(SELECT arg_min(_value, coalesce(_rank, 0))
 FROM (SELECT lower(name), lower(schema), rank, oid
       FROM brood_relations()) _(_key, _schema, _rank, _value)
 WHERE _key = brood_name_parts(_name)[-1]
   AND brood_is_current(coalesce(brood_name_parts(_name)[-3], system.main.current_database()))
   AND coalesce(_schema = brood_name_parts(_name)[-2], _rank IS NOT NULL));

CREATE MACRO brood_from_regclass
(_oid BIGINT) AS _oid::uint32,
(_name VARCHAR) AS
coalesce(try_cast(_name AS uint32), to_regclass(_name), brood_missing('relation', _name));

CREATE MACRO brood_show_regclass(_oid) AS
coalesce((SELECT _value FROM (SELECT oid, sql_name FROM brood_relations()) _(_key, _value)
          WHERE _key = _oid),
         if(_oid = 0, '-', _oid::text));

CREATE MACRO to_regtype(_name) AS
(SELECT min(_value)
 FROM (SELECT unnest([lower(name), lower(sql_name)]), oid
       FROM brood_types()
       UNION ALL SELECT lower(name) || '[]', array_oid FROM brood_builtin_types()
       UNION ALL VALUES ('int', 23), ('decimal', 1700), ('float', 701)) _(_key, _value)
 WHERE _key = regexp_replace(lower(_name), '^\w+\.|\(.*\)', '', 'g'));

CREATE MACRO brood_from_regtype
(_oid BIGINT) AS _oid::uint32,
(_name VARCHAR) AS
coalesce(try_cast(_name AS uint32), to_regtype(_name), brood_missing('type', _name));

CREATE MACRO brood_modifier_text(_type, _modifier) AS
CASE WHEN _modifier IS NULL OR _modifier < 0 THEN ''
     WHEN _type IN (1700, 1231) THEN
         format('({},{})', (_modifier - 4) >> 16, (_modifier - 4) & 65535)
     WHEN _type IN (1042, 1043, 1014, 1015) THEN format('({})', _modifier - 4)
     ELSE format('({})', _modifier) END;

CREATE MACRO format_type(_oid, _modifier) AS
coalesce((SELECT _value FROM (SELECT oid, sql_name FROM brood_types()) _(_key, _value)
          WHERE _key = _oid::uint32),
         CASE WHEN _oid::uint32 = 0 THEN '-' WHEN _oid::uint32 > 0 THEN '???' END)
.regexp_replace('( with.*|\[\]|$)', brood_modifier_text(_oid::uint32, _modifier::int) || '\1');

CREATE MACRO brood_show_regtype(_oid) AS format_type(_oid, NULL);

CREATE MACRO to_regnamespace(_name) AS
(SELECT _value FROM (SELECT lower(name), oid FROM brood_schemas()) _(_key, _value)
 WHERE _key = brood_name_parts(_name)[1]);

CREATE MACRO brood_from_regnamespace
(_oid BIGINT) AS _oid::uint32,
(_name VARCHAR) AS
coalesce(try_cast(_name AS uint32), to_regnamespace(_name), brood_missing('schema', _name));

CREATE MACRO brood_show_regnamespace(_oid) AS
(SELECT quote_ident(_value) FROM brood_schemas() _(_key, _value) WHERE _key = _oid);

CREATE MACRO brood_from_regproc
(_oid BIGINT) AS _oid::uint32,
(_name VARCHAR) AS
coalesce(try_cast(_name AS uint32), brood_routine_oid(brood_name_parts(_name)[-1]));

CREATE MACRO brood_show_regproc(_oid) AS
coalesce((SELECT _value FROM brood_type_routines() _(_value, _key) WHERE _key = _oid),
         if(_oid = 0, '-', _oid::text));

CREATE MACRO pg_get_userbyid(_oid) AS if(_oid = 10, md_user(), 'unknown (OID=' || _oid || ')');

CREATE MACRO brood_from_regrole
(_oid BIGINT) AS _oid::uint32,
(_name VARCHAR) AS if(_name = md_user(), 10, brood_missing('role', _name));

CREATE MACRO brood_show_regrole(_oid) AS pg_get_userbyid(_oid);

CREATE MACRO pg_table_is_visible(_oid) AS
_oid::uint32 IN (SELECT oid FROM brood_relations() WHERE is_visible);

CREATE MACRO pg_type_is_visible(_oid) AS
_oid::uint32 NOT IN (SELECT oid FROM brood_enums() WHERE NOT list_contains(brood_path(), schema));

CREATE MACRO pg_function_is_visible(_oid) AS
_oid::uint32 IN (SELECT oid FROM brood_routines()
              WHERE list_contains([brood_namespace(_) FOR _ IN brood_path()], namespace));

CREATE MACRO pg_statistics_obj_is_visible(_oid) AS true;
CREATE MACRO pg_my_temp_schema() AS brood_namespace('pg_temp_1');

-- Definitions

CREATE MACRO pg_get_constraintdef(_oid, _pretty := false) AS
(SELECT _value FROM brood_constraint_definitions() WHERE _key = _oid::uint32);

CREATE MACRO pg_get_indexdef(_oid, _column := 0, _pretty := false) AS
(SELECT _value FROM brood_index_definitions() WHERE _key = _oid::uint32)[_column + 1];

CREATE MACRO pg_get_viewdef(_view, _pretty := false) AS
(SELECT _value FROM (SELECT oid, ' ' || definition FROM brood_views()) _(_key, _value)
 WHERE _key = brood_from_regclass(_view::text));

CREATE MACRO pg_get_expr(_expression, _relation, _pretty := false) AS _expression::text;

CREATE MACRO pg_get_function_arguments(_oid) AS
(SELECT array_to_string(_value, ', ')
 FROM (SELECT oid, parameters FROM brood_routines()) _(_key, _value)
 WHERE _key = _oid::uint32);

CREATE MACRO pg_get_function_identity_arguments(_oid) AS pg_get_function_arguments(_oid);

CREATE MACRO pg_get_function_result(_oid) AS
if(_oid::uint32 IN (SELECT oid FROM brood_routines() WHERE returns_rows), 'SETOF record', '"any"');

CREATE MACRO pg_get_functiondef(_oid) AS
(SELECT _value FROM (
     SELECT oid, 'CREATE MACRO ' || quote_ident(name) || brood_name_list(parameters) || ' AS ' ||
                 if(returns_rows, 'TABLE ', '') || source
     FROM brood_routines()) _(_key, _value)
 WHERE _key = _oid::uint32);

-- Of these there are none. DuckDB's optimizer fails on WHERE false in a lateral macro, hence LIMIT.
CREATE MACRO pg_get_function_sqlbody(_oid) AS NULL::text;
CREATE MACRO pg_get_partkeydef(_oid) AS NULL::text;
CREATE MACRO pg_get_partition_constraintdef(_oid) AS NULL::text;
CREATE MACRO pg_get_ruledef(_oid, _pretty := false) AS NULL::text;
CREATE MACRO pg_get_triggerdef(_oid, _pretty := false) AS NULL::text;
CREATE MACRO pg_get_statisticsobjdef(_oid) AS NULL::text;
CREATE MACRO pg_get_statisticsobjdef_columns(_oid) AS NULL::text;
CREATE MACRO pg_get_serial_sequence(_table, _column) AS NULL::text;
CREATE MACRO pg_tablespace_location(_oid) AS '';
CREATE MACRO pg_relation_is_publishable(_oid) AS false;
CREATE MACRO pg_partition_ancestors(_oid) AS unnest([]::uint32[]);
CREATE MACRO brood_rows_of_pg_partition_ancestors(_oid) AS TABLE SELECT 0::uint32 AS relid LIMIT 0;
CREATE MACRO pg_options_to_table(_options) AS unnest([]::text[]);
CREATE MACRO brood_rows_of_pg_options_to_table(_options) AS TABLE
SELECT '' AS option_name, '' AS option_value LIMIT 0;

CREATE MACRO brood_rows_of_aclexplode(_acl) AS TABLE
SELECT 0::uint32 AS grantor, 0::uint32 AS grantee, '' AS privilege_type, false AS is_grantable
LIMIT 0;
CREATE MACRO aclexplode(_acl) AS
unnest([]::STRUCT(grantor uint32, grantee uint32, privilege_type text, is_grantable bool)[]);

CREATE MACRO pg_index_column_has_property(_index, _column, _property) AS
_property IN ('asc', 'nulls_last', 'orderable');

CREATE MACRO brood_rows_of_pg_get_keywords() AS TABLE
SELECT keyword_name AS word, upper(keyword_category[1]) AS catcode, true AS barelabel,
       keyword_category AS catdesc, 'can be bare label' AS baredesc
FROM duckdb_keywords();

CREATE MACRO pg_get_keywords() AS unnest((SELECT list(k) FROM brood_rows_of_pg_get_keywords() k));

-- Comments

CREATE MACRO obj_description(_oid, _catalog := 'pg_class') AS
(SELECT min(_value) FROM brood_comments() _(_key, _class, _part, _value)
 WHERE _key = _oid::uint32 AND if(_class = 1259, 'pg_class', 'pg_type') = _catalog);

CREATE MACRO col_description(_oid, _column) AS
(SELECT _value FROM (SELECT relation, number, comment FROM brood_columns()
                     WHERE comment IS NOT NULL) _(_key, _number, _value)
 WHERE _key = _oid::uint32 AND _number = _column);

CREATE MACRO shobj_description(_oid, _catalog) AS NULL::text;

-- Sizes. DuckDB's blocks are shared between tables, so none has a size of its own.

CREATE MACRO pg_relation_size(_relation, _fork := 'main') AS NULL::int8;
CREATE MACRO pg_table_size(_relation) AS NULL::int8;
CREATE MACRO pg_indexes_size(_relation) AS NULL::int8;
CREATE MACRO pg_total_relation_size(_relation) AS NULL::int8;
CREATE MACRO pg_stat_get_numscans(_relation) AS NULL::int8;
CREATE MACRO pg_tablespace_size(_tablespace) AS NULL::int8;

CREATE MACRO pg_database_size(_database) AS
(SELECT _value FROM (SELECT database_name, used_blocks * block_size FROM pragma_database_size())
                    _(_key, _value)
 WHERE _database::text IN (_key, brood_plain_oid('', _key)::text));

-- information_schema's helpers, which drivers borrow

CREATE MACRO _pg_expandarray(_array) AS
unnest(list_transform(_array, lambda _element, _place: {x: _element, n: _place::int}));

CREATE MACRO brood_rows_of__pg_expandarray(_array) AS TABLE
SELECT unnest(_array) AS x, generate_subscripts(_array, 1)::int AS n;

CREATE MACRO _pg_truetypid(_attribute, _type) AS _attribute['atttypid'];
CREATE MACRO _pg_truetypmod(_attribute, _type) AS _attribute['atttypmod'];
CREATE MACRO _pg_char_max_length(_type, _modifier) AS NULL::int;

CREATE MACRO _pg_numeric_precision(_type, _modifier) AS
CASE _type WHEN 21 THEN 16 WHEN 23 THEN 32 WHEN 20 THEN 64 WHEN 700 THEN 24 WHEN 701 THEN 53
           WHEN 1700 THEN (nullif(_modifier, -1) - 4) >> 16 END;

CREATE MACRO _pg_numeric_scale(_type, _modifier) AS
CASE WHEN _type IN (20, 21, 23) THEN 0
     WHEN _type = 1700 THEN (nullif(_modifier, -1) - 4) & 65535 END;

CREATE MACRO _pg_datetime_precision(_type, _modifier) AS
CASE WHEN _type = 1082 THEN 0 WHEN _type IN (1083, 1114, 1184, 1186, 1266) THEN 6 END;
