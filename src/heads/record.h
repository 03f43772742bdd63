/* heads/record.h - snapshots and maps as the catalog keeps them. */
#ifndef BROOD_HEADS_RECORD_H
#define BROOD_HEADS_RECORD_H

#include "catalog/catalog.h"
#include "store/snapshot.h"

struct buffer;
struct map;

#define SNAPSHOT_HEAD      "head"
#define SNAPSHOT_SHARE     "share"
#define SNAPSHOT_AUTOMATIC "automatic" /* a past head; thinned out with age */
#define SNAPSHOT_REPLACED  "replaced"  /* the head before the last restore; never thinned out */
#define SNAPSHOT_MANUAL    "manual"    /* kept for the retention time */
#define SNAPSHOT_NAMED     "named"     /* kept until it is dropped */
#define SNAPSHOT_DRAFT     "draft"     /* of a filtered share or an import, not shown yet */

/* Snapshots with the same tag have the same tables, views and macros. An empty one says nothing. */
struct definitions_tag {
    char text[104];
};

/* A node's right to move a head. Each claim has a higher `fence` than the last. */
struct claim {
    struct id node;
    int64_t fence;
};

struct record {
    struct id id;
    struct id database_id;
    const char *kind;
    struct snapshot snapshot;
    unsigned growing_wals; /* a bit for each enum wal_name */
    const char *name;      /* of a named snapshot */
    int64_t created_at;    /* 0 is saved as now */

    /* Of a head in a cluster. These are only read. */
    struct claim claim;
    struct definitions_tag tag;
};

/* All but `kind` and `name`, from a row of `snapshots`. */
struct record record_of_row(const json_t *row);

/* Inserts the row, or replaces the one with that id. */
void record_save(struct catalog *catalog, const struct record *record);

/* Keeps the snapshot from the collector until `catalog` is returned, by when the caller must have
 * saved or held it. Only for a snapshot that something else still keeps at this moment. */
void record_pin(struct catalog *catalog, const struct snapshot *snapshot);

/* Fills in all but `kind` and `name`, and pins the snapshot. A missing row is 3D000. */
MUST_USE bool record_load(struct catalog *catalog, const struct id *id, struct record *record,
                          struct error *err);

/* The same, and quicker if the row still has the objects that `record` names. */
MUST_USE bool record_reload(struct catalog *catalog, const struct id *id, struct record *record,
                            struct error *err);

/* Returns the new map's id. */
struct id record_map(struct catalog *catalog, const struct map *map, const struct buffer *encoded);

/* Appends the encoded map to `encoded` unless that is NULL. The caller frees the result. */
MUST_USE struct map *record_load_map(struct catalog *catalog, const struct id *id,
                                     struct buffer *encoded, struct error *err);

#endif
