/* engine/table.h - the columns of a table that COPY reads or writes. */
#ifndef BROOD_ENGINE_TABLE_H
#define BROOD_ENGINE_TABLE_H

#include "engine/engine.h"

struct buffer;

/* The names of a base table's columns that are not generated, as a new array. `table` is an array
 * of the parts of its name. */
MUST_USE json_t *table_stored_columns(struct connection *connection, const json_t *table,
                                      struct error *err);

/* Appends an array of names as SQL, with `separator` between them. */
void table_add_names(struct buffer *sql, const json_t *names, const char *separator);

/* For an option such as FORCE_NULL, whose `list` is NULL, `true` or an array of names: sets a flag
 * for each of `columns` that it names. Fails for a name that is not among them. */
MUST_USE bool table_mark_columns(const json_t *columns, const char *option, const json_t *list,
                                 bool *flags, struct error *err);

#endif
