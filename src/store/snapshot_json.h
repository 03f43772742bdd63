/* store/snapshot_json.h - a snapshot as JSON, with the keys that the catalog has as columns. */
#ifndef BROOD_STORE_SNAPSHOT_JSON_H
#define BROOD_STORE_SNAPSHOT_JSON_H

#include <jansson.h>

#include "store/snapshot.h"

MUST_USE json_t *snapshot_to_json(const struct snapshot *snapshot);

/* What is missing or malformed reads as none. */
struct snapshot snapshot_from_json(const json_t *object);

bool snapshot_equal(const struct snapshot *left, const struct snapshot *right);

#endif
