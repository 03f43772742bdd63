-- Functions that DuckDB has with another meaning, or that only catalog queries need.

CREATE MACRO cardinality(_array) AS len(_array)::int;
CREATE MACRO array_length(_array, _dimension := 1) AS array_upper(_array, _dimension);

-- DuckDB's names the array twice, and so would plan a subquery twice.
CREATE MACRO array_to_string
(_array, _separator) AS [system.main.array_to_string(_, _separator) FOR _ IN [_array]][1],
(_array, _separator, _null) AS
system.main.array_to_string([coalesce(_::text, _null) FOR _ IN _array], _separator);

-- Postgres lets any function stand in FROM, and the rewriter lets ours. Tools put these there.
CREATE MACRO string_to_array(_text, _separator) AS string_split(_text, _separator);
CREATE MACRO current_schema() AS system.main.current_schema();
