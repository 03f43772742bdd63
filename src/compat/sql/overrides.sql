-- Functions that DuckDB has with another meaning, or that only catalog queries need.

CREATE MACRO cardinality(_array) AS len(_array)::int;
CREATE MACRO array_length(_array, _dimension := 1) AS array_upper(_array, _dimension);
