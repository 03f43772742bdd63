#include "warehouse/chores.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/thread.h"
#include "cluster/cluster.h"
#include "collector/collector.h"
#include "usage/usage.h"
#include "warehouse/audit.h"
#include "warehouse/errands.h"
#include "warehouse/exports.h"
#include "warehouse/leftovers.h"
#include "warehouse/runner.h"
#include "warehouse/tokens.h"
#include "warehouse/uploads.h"

static void sweep_flocks(struct warehouse *warehouse)
{
    flocks_sweep(warehouse->flocks);
}

static void govern_flocks(struct warehouse *warehouse)
{
    flocks_govern(warehouse->flocks);
}

static void save_usage(struct warehouse *warehouse)
{
    usage_save(warehouse->usage, warehouse->flocks, false);
}

static void trim_usage(struct warehouse *warehouse)
{
    usage_trim(warehouse->usage);
}

static void expire_usage(struct warehouse *warehouse)
{
    usage_expire(warehouse->usage);
}

static void measure_storage(struct warehouse *warehouse)
{
    usage_measure_storage(warehouse->usage, NULL);
}

static void save_history(struct warehouse *warehouse)
{
    collector_save_history(warehouse->collector);
}

static void collect_garbage(struct warehouse *warehouse)
{
    collector_tick(warehouse->collector);
}

static void clear_leftovers(struct warehouse *warehouse)
{
    if (warehouse->cluster)
        leftovers_clear(warehouse);
}

static const struct chore {
    void (*run)(struct warehouse *warehouse);
    int64_t pause;
    enum {
        EVERY_NODE,
        LEADER
    } who;
} schedule[] = {
    {sweep_flocks, 250 * MILLISECOND, EVERY_NODE},
    {audit_write, SECOND, EVERY_NODE},
    {audit_expire, 5 * SECOND, LEADER},
    {tokens_expire, MINUTE, LEADER},
    {govern_flocks, 200 * MILLISECOND, EVERY_NODE},
    {save_usage, SECOND, EVERY_NODE},
    {trim_usage, 3 * SECOND, EVERY_NODE},
    {expire_usage, 3 * SECOND, LEADER},
    {measure_storage, 15 * MINUTE, LEADER},
    {uploads_expire, MINUTE, EVERY_NODE},
    {exports_expire, MINUTE, EVERY_NODE},
    {errands_watch, 100 * MILLISECOND, EVERY_NODE},
    {clear_leftovers, 500 * MILLISECOND, LEADER},
    {review_if_due, 250 * MILLISECOND, EVERY_NODE},
    {runner_dispatch, 250 * MILLISECOND, EVERY_NODE},
    {save_history, SECOND, EVERY_NODE},
    {collect_garbage, 250 * MILLISECOND, EVERY_NODE},
};

struct chores {
    struct warehouse *warehouse;
    struct pool *threads;
    pthread_mutex_t mutex;
    pthread_cond_t stopping;
    bool stopped;
    size_t started;
};

static void repeat_one(void *argument)
{
    struct chores *chores = argument;
    pthread_mutex_lock(&chores->mutex);
    const struct chore *chore = &schedule[chores->started++];
    while (!chores->stopped) {
        if (clock_wait(&chores->stopping, &chores->mutex, clock_steady() + chore->pause))
            continue;
        pthread_mutex_unlock(&chores->mutex);
        if (chore->who == EVERY_NODE || cluster_is_leader(chores->warehouse->cluster))
            chore->run(chores->warehouse);
        pthread_mutex_lock(&chores->mutex);
    }
    pthread_mutex_unlock(&chores->mutex);
}

struct chores *chores_start(struct warehouse *warehouse)
{
    struct chores *chores = memory_new(1, sizeof *chores);
    chores->warehouse = warehouse;
    chores->threads = pool_new(COUNT_OF(schedule));
    pthread_mutex_init(&chores->mutex, NULL);
    pthread_cond_init(&chores->stopping, NULL);
    for (size_t i = 0; i < COUNT_OF(schedule); i++)
        pool_run(chores->threads, repeat_one, chores);
    return chores;
}

void chores_stop(struct chores *chores)
{
    if (!chores)
        return;
    pthread_mutex_lock(&chores->mutex);
    chores->stopped = true;
    pthread_cond_broadcast(&chores->stopping);
    pthread_mutex_unlock(&chores->mutex);
    pool_free(chores->threads);
    free(chores);
}
