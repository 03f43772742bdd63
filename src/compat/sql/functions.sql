-- Postgres functions that tools call and DuckDB lacks. They serve in any statement.

CREATE MACRO version() AS
'PostgreSQL ' || current_setting('server_version') ||
' (Brood, DuckDB ' || system.main.version() || ')';

CREATE MACRO pg_encoding_to_char(_encoding) AS if(_encoding = 6, 'UTF8', '');
CREATE MACRO pg_client_encoding() AS 'UTF8';
CREATE MACRO getdatabaseencoding() AS 'UTF8';
CREATE MACRO pg_is_in_recovery() AS false;

-- There are no advisory locks, but pools release them all between users.
CREATE MACRO pg_advisory_unlock_all() AS NULL::text;

CREATE MACRO pg_size_pretty(_bytes) AS
CASE WHEN abs(_bytes) < 10240 THEN _bytes || ' bytes'
     WHEN abs(_bytes) < 10239.5 * 1024 THEN round(_bytes / 1024)::int8 || ' kB'
     WHEN abs(_bytes) < 10239.5 * 1024 ** 2 THEN round(_bytes / 1024 ** 2)::int8 || ' MB'
     WHEN abs(_bytes) < 10239.5 * 1024 ** 3 THEN round(_bytes / 1024 ** 3)::int8 || ' GB'
     ELSE round(_bytes / 1024 ** 4)::int8 || ' TB' END;

-- Text

-- DuckDB's, as a constant because a lambda cannot hold a subquery.
CREATE MACRO brood_reserved_words() AS '
    all analyse analyze and anti any array as asc asof asymmetric at authorization binary both by
    case cast check collate collation column columns concurrently constraint create cross default
    deferrable desc describe distinct do else end except false fetch for foreign freeze from full
    generated glob group having ilike in initially inner intersect into is isnull join lambda
    lateral leading left like limit map natural not notnull null offset on only or order outer
    overlaps pivot pivot_longer pivot_wider placing positional primary qualify references returning
    right select semi show similar some struct summarize symmetric table tablesample then to
    trailing true try_cast tuple union unique unpack unpivot user using variadic verbose when where
    window with';

-- The first search is the quick one.
CREATE MACRO quote_ident(_name) AS
CASE WHEN regexp_full_match(_name, '[a-z_][a-z0-9_]*') AND
          NOT (contains(brood_reserved_words(), _name) AND
               contains(replace(brood_reserved_words(), chr(10), ' ') || ' ', ' ' || _name || ' '))
     THEN _name ELSE '"' || replace(_name, '"', '""') || '"' END;

CREATE MACRO quote_literal(_value) AS '''' || replace(_value::text, '''', '''''') || '''';
CREATE MACRO quote_nullable(_value) AS coalesce(quote_literal(_value), 'NULL');
CREATE MACRO btrim(_text, _characters := ' ') AS trim(_text, _characters);

CREATE MACRO parse_ident(_name) AS
[if(_ LIKE '"%', replace(_[2:-2], '""', '"'), lower(_))
 FOR _ IN regexp_extract_all(_name, '"(?:[^"]|"")*"|[^."\s]+')];

-- DuckDB's names ignore letter case, quoted or not.
CREATE MACRO brood_name_parts(_name) AS parse_ident(lower(_name));

CREATE MACRO brood_similar_pattern(_pattern) AS
replace(replace(replace(_pattern, '.', '\.'), '%', '.*'), '_', '.');

-- What the pattern's first group matches or, if it has none, what all of it does.
CREATE MACRO brood_first_match(_text, _pattern) AS
regexp_extract_all(_text, _pattern, regexp_matches(_pattern, '(^|[^\\])\([^?]')::int)[1];

-- Arrays, of one dimension

CREATE MACRO array_lower(_array, _dimension) AS if(len(_array) > 0 AND _dimension = 1, 1, NULL);
CREATE MACRO array_upper(_array, _dimension) AS
if(_dimension = 1, nullif(len(_array), 0)::int, NULL);
CREATE MACRO array_remove(_array, _element) AS [_ FOR _ IN _array IF _ IS DISTINCT FROM _element];
