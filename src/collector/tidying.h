/* collector/tidying.h - getting ducklings to let go of what they no longer need. Only a duckling
 * can tell which blocks DuckDB has freed. Whatever fails here just leaves more for the next time.
 */
#ifndef BROOD_COLLECTOR_TIDYING_H
#define BROOD_COLLECTOR_TIDYING_H

#include "collector/collector.h"

/* Has running writers checkpoint and tidy: `all` that have changed, or else those of databases
 * that keep no history or are overgrown. */
void tidying_ask_writers(const struct grounds *grounds, bool all);

/* The same for every database, in a duckling that is started if need be, and with more patience.
 * Returns how many were not tidied. */
size_t tidying_ask_all(const struct grounds *grounds);

/* Ends the leases that are idle, and with them the claim on blocks that were never published. */
void tidying_recall_writers(const struct grounds *grounds);

/* Moves on each reader whose map nothing else needs. Open transactions keep their snapshot. */
void tidying_move_readers(const struct grounds *grounds, bool wait);

#endif
