/* engine/zone.h - offsets of a connection's time zone. DuckDB has the rules, but asking it costs
 * far more than writing a value, so answers are fetched a month at a time and kept.
 * Internal to this folder. */
#ifndef BROOD_ENGINE_ZONE_H
#define BROOD_ENGINE_ZONE_H

#include "engine/internal.h"

struct zone;

MUST_USE struct zone *zone_new(struct connection *connection);

/* Seconds east of Greenwich at that many seconds after 1970. Where DuckDB cannot tell, at the very
 * ends of time, it is 0: the instant is then still written correctly. */
int32_t zone_offset(struct zone *zone, int64_t instant);

/* Accepts NULL. */
void zone_free(struct zone *zone);

#endif
