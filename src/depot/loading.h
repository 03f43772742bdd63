/* depot/loading.h - filling a new cluster's store from one machine's objects. */
#ifndef BROOD_DEPOT_LOADING_H
#define BROOD_DEPOT_LOADING_H

#include "depot/depot.h"

/* What is needed of an object. */
struct cargo {
    struct id id;
    enum object_kind kind;
    const struct slots *slots; /* of a segment */
    uint64_t length;           /* of a WAL */
};

/* Stores as much of each as `from` has, leaving out what an earlier attempt has stored. `progress`
 * is told of bytes as they are done, by one thread at a time. */
MUST_USE bool depot_load(struct depot *depot, struct objects *from, const struct cargo *cargo,
                         size_t count, void (*progress)(uint64_t done, uint64_t total),
                         struct error *err);

#endif
