#include "warehouse/chores.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/rota.h"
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
    struct rota *rota;
    struct assignment {
        const struct chore *chore;
        struct warehouse *warehouse;
    } assignments[COUNT_OF(schedule)];
};

static void run_if_ours(void *argument)
{
    const struct assignment *assignment = argument;
    if (assignment->chore->who == EVERY_NODE || cluster_is_leader(assignment->warehouse->cluster))
        assignment->chore->run(assignment->warehouse);
}

struct chores *chores_start(struct warehouse *warehouse)
{
    struct chores *chores = memory_new(1, sizeof *chores);
    chores->rota = rota_new();
    for (size_t i = 0; i < COUNT_OF(schedule); i++) {
        chores->assignments[i] = (struct assignment){&schedule[i], warehouse};
        rota_add(chores->rota, schedule[i].pause, run_if_ours, &chores->assignments[i]);
    }
    return chores;
}

void chores_stop(struct chores *chores)
{
    if (chores)
        rota_free(chores->rota);
    free(chores);
}
