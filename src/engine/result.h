/* engine/result.h - the rows of one run of a statement, produced as they are read.
 *
 * DuckDB has one running query for each connection. Whatever else runs on it first sets the rest
 * of that query's rows aside, in memory that spills, so any number of results may be open. */
#ifndef BROOD_ENGINE_RESULT_H
#define BROOD_ENGINE_RESULT_H

#include "engine/statement.h"

struct buffer;
struct result;

/* Runs the statement up to its first rows; all but a query run to their end. `arguments` may be
 * NULL. Unless `fingerprint` is 0, a result of another shape is an error, and nothing is changed.
 */
MUST_USE struct result *result_open(struct statement *statement, const struct arguments *arguments,
                                    uint64_t fingerprint, struct error *err);

/* The message of that error, by which drivers know to prepare again. */
#define RESULT_SHAPE_CHANGED "cached plan must not change result type"

/* Stops the query if it still runs. Accepts NULL. */
void result_free(struct result *result);

const struct shape *result_shape(const struct result *result);

/* The steady time by which DuckDB had resolved every name in the statement. */
int64_t result_bound_at(const struct result *result);

/* The rows read so far; or those that a statement without RETURNING changed. */
uint64_t result_count(const struct result *result);

bool result_has_rows(const struct result *result);

/* Chooses how result_write() encodes from here on. */
MUST_USE bool result_set_layout(struct result *result, const struct row_layout *layout,
                                struct error *err);

/* Appends some of the next rows: at most `most`, and no more once `out` holds `enough` bytes.
 * With `out` NULL they are skipped. A failure repeats at every later call. */
MUST_USE bool result_write(struct result *result, uint64_t most, struct buffer *out, size_t enough,
                           struct error *err);

/* Follows the last row of a document, even one without rows. */
MUST_USE bool result_finish_document(struct result *result, struct buffer *out, struct error *err);

/* Runs the query to its end now. */
MUST_USE bool result_set_aside(struct result *result, struct error *err);

#endif
