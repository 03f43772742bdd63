/* heads/record.h - snapshots and maps as the catalog keeps them. */
#ifndef BROOD_HEADS_RECORD_H
#define BROOD_HEADS_RECORD_H

#include "catalog/catalog.h"
#include "store/snapshot.h"

struct buffer;
struct map;

#define SNAPSHOT_HEAD  "head"
#define SNAPSHOT_SHARE "share"

struct record {
    struct id id;
    struct id database_id;
    const char *kind;
    struct snapshot snapshot;
    unsigned growing_wals; /* a bit for each enum wal_name */
};

/* Inserts the row, or replaces the one with that id. */
void record_save(struct catalog *catalog, const struct record *record);

/* Fills in all but `kind`. A missing row is 3D000. */
MUST_USE bool record_load(struct catalog *catalog, const struct id *id, struct record *record,
                          struct error *err);

/* Returns the new map's id. */
struct id record_map(struct catalog *catalog, const struct map *map, const struct buffer *encoded);

/* Appends the encoded map to `encoded`, and returns it decoded for the caller to free. */
MUST_USE struct map *record_load_map(struct catalog *catalog, const struct id *id,
                                     struct buffer *encoded, struct error *err);

#endif
