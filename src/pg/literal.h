/* pg/literal.h - Postgres's text input, made fit for DuckDB's casts. Left alone, those would refuse
 * some spellings and, worse, misread others: they round '1.5' to an integer, drop the BC of a
 * timestamp, and take only the first byte of '\x0102' for hexadecimal. */
#ifndef BROOD_PG_LITERAL_H
#define BROOD_PG_LITERAL_H

#include "base/buffer.h"
#include "base/reader.h"

struct error;

/* Checks `*text` as a value of the scalar type `oid`. Where DuckDB needs it spelled otherwise, it
 * is rewritten in `scratch`, and `*text` then points there. A bytea becomes its plain bytes. */
MUST_USE bool pg_literal_adapt(uint32_t oid, struct reader *text, struct buffer *scratch,
                               struct error *err);

/* These word the error for a text that the type cannot take, and return false. */
bool pg_literal_fail_syntax(uint32_t oid, struct reader text, struct error *err);
bool pg_literal_fail_range(uint32_t oid, struct reader text, struct error *err);

#endif
