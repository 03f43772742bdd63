/* load/witness.h - picks the few records of a JSON file from which DuckDB finds the same structure
 * as from all of them, in a fraction of the time that it would take.
 *
 * A record is a witness if it is the first to have some kind of value at some path. The text is not
 * checked, since DuckDB reads all of it afterwards. It may be hostile. No I/O. */
#ifndef BROOD_LOAD_WITNESS_H
#define BROOD_LOAD_WITNESS_H

#include <stdbool.h>

#include "base/buffer.h"

struct witnesses;

MUST_USE struct witnesses *witnesses_new(void);
void witnesses_free(struct witnesses *witnesses);

/* Consumes the whole records at the start of `text`. Returns false if there can be no witnesses:
 * the file is neither a series of objects nor one array of them, or has too many paths. */
MUST_USE bool witnesses_take(struct witnesses *witnesses, struct buffer *text);

/* After the last text: a JSON array, which is borrowed. NULL if there was no record. */
const struct buffer *witnesses_finish(struct witnesses *witnesses);

#endif
