/* A live picture of the flocks. */
#include "base/clock.h"
#include "cluster/cluster.h"
#include "flock/internal.h"

#define MOST_HINTS_SHOWN 100 /* for one replica */

static json_t *show_hints(const struct flock *flock, const struct slot *slot)
{
    json_t *hints = json_array();
    for (const struct hint *hint = flock->hints; hint; hint = hint->hh.next) {
        if (hint->slot == slot && json_array_size(hints) < MOST_HINTS_SHOWN)
            json_array_append_new(hints, json_pack("{s:s, s:I}", "hint", hint->text, "sessions",
                                                   (json_int_t)hint->seats));
    }
    return hints;
}

static json_t *show_slot(struct flocks *flocks, const struct flock *flock, const struct slot *slot)
{
    struct duckling *duckling = slot->duckling;
    struct work work = duckling_work(duckling);
    const struct scope *scope = &flock->scope;
    return json_pack(
        "{s:s, s:s, s:s, s:s, s:O?, s:b, s:I, s:o, s:I, s:I, s:f, s:f, s:f, s:I, s:s*}", "id",
        duckling_name(duckling) + strlen(duckling_account(duckling)) + 1, "type",
        scope->read_scaling ? "read_scaling" : "read_write", "status",
        slot->seats > 0 ? "active" : "cooldown", "instance_size", duckling_size(duckling)->name,
        "databases", scope->databases, "saas_mode", scope->saas_mode, "sessions",
        (json_int_t)slot->seats, "hints", show_hints(flock, slot), "queries",
        (json_int_t)work.statements, "cache_hits", (json_int_t)work.cache_hits, "lag_seconds",
        (double)work.lag / SECOND, "uptime_seconds", (double)work.uptime / SECOND, "cpu_seconds",
        (double)work.cpu_time / SECOND, "memory_bytes",
        (json_int_t)governor_resident(flocks->governor, duckling), "node",
        cluster_name(flocks->cluster));
}

json_t *flocks_survey_here(struct flocks *flocks)
{
    json_t *by_account = json_object();
    pthread_mutex_lock(&flocks->mutex);
    for (const struct flock *flock = flocks->flocks; flock; flock = flock->hh.next) {
        const char *account_id = flock->scope.account_id.text;
        for (const struct slot *slot = flock->slots; slot < flock->slots + FLOCK_MOST_SLOTS;
             slot++) {
            if (!slot->duckling || duckling_is_dead(slot->duckling))
                continue;
            if (!json_object_get(by_account, account_id))
                json_object_set_new(by_account, account_id, json_array());
            json_array_append_new(json_object_get(by_account, account_id),
                                  show_slot(flocks, flock, slot));
        }
    }
    claims_report_all(flocks); /* so that whoever has seen a replica idle is also placed on it */
    pthread_mutex_unlock(&flocks->mutex);
    return by_account;
}
