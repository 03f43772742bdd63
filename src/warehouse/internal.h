/* warehouse/internal.h - the parts of a warehouse, for the files of this folder. */
#ifndef BROOD_WAREHOUSE_INTERNAL_H
#define BROOD_WAREHOUSE_INTERNAL_H

#include "catalog/catalog.h"
#include "warehouse/review.h"
#include "warehouse/warehouse.h"

/* Only `version`, `welcome` and `review` change once the warehouse is open. */
struct warehouse {
    const struct config *config;
    bool is_new;
    _Atomic uint64_t version;
    int folder_fd;
    int uploads_fd;
    int exports_fd;
    int scratch_fd;
    struct catalog_pool *catalogs;
    struct cluster *cluster; /* NULL on one machine */
    cluster_server *_Atomic welcome;
    void *welcome_context;
    struct review review;
    struct audit *audit;
    struct passwords *passwords;
    struct objects *objects;
    struct heads *heads;
    struct holds *holds;
    struct filters *filters;
    struct errands *errands;
    struct flocks *flocks;
    struct usage *usage;
    struct results *results;
    struct pool *requests; /* of ducklings, that may take long */
    struct vault *vault;
    struct runner *runner;
    struct chores *chores;
    struct collector *collector;
};

void warehouse_raise_version(struct warehouse *warehouse);

/* An empty file without a name, or -1. */
MUST_USE int warehouse_open_scratch(struct warehouse *warehouse, struct error *err);

#endif
