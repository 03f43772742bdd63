/* engine/load.h - COPY FROM: inserts a stream of rows into a table, in order and in flat memory.
 *
 *     load_new -> load_insert -> { load_wait -> load_insert } until load_is_done
 *
 * DuckDB's threads read the stream themselves, a block each, and convert their blocks side by side.
 * They serve other sessions too, so they never wait long: when the client stalls, the INSERT ends,
 * and the session's thread waits for the next block alone. The caller makes one transaction of it
 * all. The first INSERT reads nothing: it shows whether the table can be written, and may be tried
 * again. */
#ifndef BROOD_ENGINE_LOAD_H
#define BROOD_ENGINE_LOAD_H

#include "base/reader.h"
#include "engine/engine.h"
#include "pg/layout.h"

struct load;
struct statement;

enum load_header {
    HEADER_NONE,
    HEADER_SKIPPED,
    HEADER_MATCHED,
};

/* A list is an array of names or NULL. One of columns may also be `true`, for all of them. */
struct load_plan {
    json_t *table;   /* the parts of its name */
    json_t *columns; /* NULL for all that are not generated */
    char *condition; /* SQL, or NULL */

    enum row_format format;
    struct pg_copy_style style;
    enum load_header header;
    json_t *never_null;   /* FORCE_NOT_NULL */
    json_t *quoted_nulls; /* FORCE_NULL */
};

enum load_input {
    INPUT_DATA,
    INPUT_STALLED,
    INPUT_ENDED,
    INPUT_FAILED,
};

/* `*data` must last until the next call. Unless it is `patient`, a call may come from any thread,
 * one at a time, and should soon give up with INPUT_STALLED. */
typedef enum load_input load_reader(void *client, bool patient, struct reader *data,
                                    struct error *err);

/* Once for the process. */
MUST_USE bool load_define_function(struct connection *connection, struct error *err);

/* `plan` is borrowed until load_free(). */
MUST_USE struct load *load_new(struct connection *connection, const struct load_plan *plan,
                               load_reader *read, void *client, struct error *err);

/* Accepts NULL. */
void load_free(struct load *load);

size_t load_column_count(const struct load *load);

/* The INSERT statement, which the caller prepares. */
const char *load_sql(const struct load *load);

MUST_USE bool load_wait(struct load *load, struct error *err);

/* Adds to `*count` the rows that were inserted. */
MUST_USE bool load_insert(struct load *load, struct statement *statement, uint64_t *count,
                          struct error *err);
bool load_is_done(const struct load *load);

#endif
