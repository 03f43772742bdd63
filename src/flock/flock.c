/* The life of ducklings. seat.c decides who sits where. */
#include "flock/internal.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/metrics.h"
#include "base/text.h"
#include "base/thread.h"
#include "catalog/catalog.h"
#include "cluster/cluster.h"
#include "config/config.h"

#define STOPPING_AT_ONCE 8
#define STOP_TIMEOUT     (60 * SECOND) /* for its last checkpoints */

char *scope_key(const struct scope *scope)
{
    json_auto_t *parts = json_pack("[s, b, b, O?]", scope->account_id.text, scope->read_scaling,
                                   scope->saas_mode, scope->databases);
    return json_dumps(parts, JSON_COMPACT);
}

struct flock *flock_of(struct flocks *flocks, const struct scope *scope)
{
    char *key = scope_key(scope);
    struct flock *flock;
    HASH_FIND_STR(flocks->flocks, key, flock);
    if (flock) {
        free(key);
        return flock;
    }
    flock = memory_new(1, sizeof *flock);
    flock->key = key;
    flock->scope = *scope;
    flock->name = flock_name_of(scope);
    json_incref(scope->databases);
    HASH_ADD_STR(flocks->flocks, key, flock);
    return flock;
}

static void on_request(void *context, struct duckling *duckling, struct frame *request)
{
    struct flocks *flocks = context;
    if (!governor_serve(flocks->governor, duckling, request))
        flocks->handler->received(flocks->context, duckling, request);
}

static void on_death(void *context, struct duckling *duckling)
{
    struct flocks *flocks = context;
    governor_dismiss(flocks->governor, duckling);
    flocks->handler->died(flocks->context, duckling);

    pthread_mutex_lock(&flocks->mutex);
    flocks->living--;
    pthread_cond_broadcast(&flocks->changed);
    pthread_mutex_unlock(&flocks->mutex);
}

static void forget_if_dead(struct slot *slot)
{
    if (slot->duckling && duckling_is_dead(slot->duckling)) {
        duckling_release(slot->duckling);
        slot->duckling = NULL;
    }
}

/* It checkpoints first, so that the next start has no WAL to replay. Nothing is lost if it fails.
 */
static void stop_gently(void *argument)
{
    struct duckling *duckling = argument;
    struct error err;
    bool stopped UNUSED = duckling_call(duckling, "stop", MESSAGE_EMPTY, STOP_TIMEOUT, NULL, &err);
    duckling_kill(duckling);
    duckling_release(duckling);
}

static void stop_at_once(void *argument)
{
    duckling_kill(argument);
    duckling_release(argument);
}

static void stop(struct flocks *flocks, struct slot *slot, void (*how)(void *))
{
    if (slot->duckling)
        pool_run(flocks->stopping, how, slot->duckling);
    slot->duckling = NULL;
}

void slot_stop_if_idle(struct flocks *flocks, struct slot *slot)
{
    bool cooled_down = slot->users == 0 && clock_steady() >= slot->idle_until;
    if (slot->seats == 0 && (cooled_down || slot->stop_when_idle))
        stop(flocks, slot, stop_gently);
}

/* Whose duckling has been idle longest: of that account, or with NULL of any. May be NULL. */
static struct slot *find_idlest(const struct flocks *flocks, const struct id *account_id)
{
    struct slot *idlest = NULL;
    for (struct flock *flock = flocks->flocks; flock; flock = flock->hh.next) {
        if (account_id && !id_equal(account_id, &flock->scope.account_id))
            continue;
        for (struct slot *slot = flock->slots; slot < flock->slots + FLOCK_MOST_SLOTS; slot++) {
            if (slot->duckling && !slot->seats && (!idlest || slot->left_at < idlest->left_at))
                idlest = slot;
        }
    }
    return idlest;
}

/* Ducklings that are on their way out do not count. */
static bool make_room(struct flocks *flocks, const struct id *account_id, struct error *err)
{
    size_t most = (size_t)flocks->config->max_ducklings;
    size_t most_own = (most + 1) / 2;
    size_t all = 0;
    size_t own = 0;
    for (const struct flock *flock = flocks->flocks; flock && flocks->living >= most_own;
         flock = flock->hh.next) {
        size_t count = 0;
        for (size_t i = 0; i < FLOCK_MOST_SLOTS; i++)
            count += flock->slots[i].duckling || flock->slots[i].hatching;
        all += count;
        own += id_equal(account_id, &flock->scope.account_id) ? count : 0;
    }
    bool is_own_fault = own >= most_own;
    if (all < most && !is_own_fault)
        return true;
    struct slot *idlest = find_idlest(flocks, is_own_fault ? account_id : NULL);
    if (idlest) {
        stop(flocks, idlest, stop_gently);
        return true;
    }
    error_set(err, SQLSTATE_TOO_MANY_CONNECTIONS,
              "could not start a duckling: the %s has %zu in use",
              is_own_fault ? "account" : "server", is_own_fault ? own : all);
    return error_hint(err, "The server's max_ducklings sets this limit.");
}

static struct duckling *hatch(struct flocks *flocks, const struct scope *scope, const char *account,
                              const struct size *size, const char *name, struct error *err)
{
    static const struct duckling_handler handler = {.received = on_request, .died = on_death};
    int64_t started_at = clock_steady();
    struct egg egg;
    if (!hatchery_take(flocks->hatchery, &egg, err))
        return NULL;
    struct duckling *duckling =
        duckling_hatch(egg, &(struct calling){scope, account, name, size,
                                              governor_resources(flocks->governor, size),
                                              flocks->config->queue_timeout});
    governor_enroll(flocks->governor, duckling);
    if (!duckling_start(duckling, &handler, flocks, err)) {
        governor_dismiss(flocks->governor, duckling);
        duckling_release(duckling);
        return NULL;
    }
    metric_observe(METRIC_COLD_START_TIME, clock_steady() - started_at);
    return duckling;
}

bool slot_hatch(struct flocks *flocks, struct flock *flock, struct slot *slot, const char *account,
                const struct size *size, struct error *err)
{
    while (slot->hatching)
        pthread_cond_wait(&flocks->changed, &flocks->mutex);
    if (slot->duckling && process_has_exited(duckling_process(slot->duckling)))
        stop(flocks, slot, stop_at_once);
    if (slot->duckling)
        return true;
    if (flocks->is_closing)
        return error_set(err, SQLSTATE_CANNOT_CONNECT_NOW, "the server is shutting down");
    if (!make_room(flocks, &flock->scope.account_id, err))
        return false;

    slot->hatching = true;
    flocks->living++;
    pthread_mutex_unlock(&flocks->mutex);

    char *name = flock->scope.read_scaling ? text_format("%s.rs.%td", account, slot - flock->slots)
                                           : text_format("%s.rw", account);
    struct duckling *duckling = hatch(flocks, &flock->scope, account, size, name, err);
    free(name);

    pthread_mutex_lock(&flocks->mutex);
    slot->hatching = false;
    slot->stop_when_idle = flocks->is_closing;
    slot->duckling = duckling;
    if (!duckling)
        flocks->living--;
    pthread_cond_broadcast(&flocks->changed);
    return duckling != NULL;
}

void hint_expire(struct flock *flock, struct hint *hint)
{
    if (hint->seats > 0 || clock_steady() < hint->expires_at)
        return;
    hint->slot->users--;
    claim_note_hint(hint, false);
    HASH_DEL(flock->hints, hint);
    free(hint->text);
    free(hint);
}

static void sweep_flock(struct flocks *flocks, struct flock *flock, bool closing)
{
    struct hint *hint, *next;
    HASH_ITER (hh, flock->hints, hint, next)
        hint_expire(flock, hint);

    bool in_use = flock->reporters > 0;
    for (struct slot *slot = flock->slots; slot < flock->slots + FLOCK_MOST_SLOTS; slot++) {
        if (closing)
            slot_vacate(flocks, flock, slot);
        forget_if_dead(slot);
        if (slot->duckling)
            slot_stop_if_idle(flocks, slot);
        in_use |= slot->duckling || slot->users > 0 || slot->claim != CLAIM_NONE;
    }
    if (!in_use) {
        HASH_DEL(flocks->flocks, flock);
        json_decref(flock->scope.databases);
        free(flock->key);
        free(flock);
    }
}

static void sweep(struct flocks *flocks, bool closing)
{
    pthread_mutex_lock(&flocks->mutex);
    flocks->is_closing |= closing;
    struct flock *flock, *next;
    HASH_ITER (hh, flocks->flocks, flock, next)
        sweep_flock(flocks, flock, closing);
    while (closing && flocks->living > 0)
        pthread_cond_wait(&flocks->changed, &flocks->mutex);
    pthread_mutex_unlock(&flocks->mutex);
}

void flocks_sweep(struct flocks *flocks)
{
    sweep(flocks, false);
    struct error why;
    error_set(&why, SQLSTATE_INVALID_PASSWORD, "terminating connection because its token expired");
    seats_evict(flocks, NULL, &why);
    claims_sweep(flocks);
}

void flocks_govern(struct flocks *flocks)
{
    int64_t shortfall = governor_tick(flocks->governor);
    pthread_mutex_lock(&flocks->mutex);
    for (struct slot *idlest; shortfall > 0 && (idlest = find_idlest(flocks, NULL));) {
        shortfall -= governor_resident(flocks->governor, idlest->duckling);
        stop(flocks, idlest, stop_gently);
    }
    pthread_mutex_unlock(&flocks->mutex);
}

struct ducklings flocks_ducklings(struct flocks *flocks)
{
    return governor_ducklings(flocks->governor);
}

void flocks_shut_down_here(struct flocks *flocks, const char *key, bool now)
{
    pthread_mutex_lock(&flocks->mutex);
    struct flock *flock;
    HASH_FIND_STR(flocks->flocks, key, flock);
    for (size_t i = 0; flock && i < FLOCK_MOST_SLOTS; i++) {
        flock->slots[i].stop_when_idle = true;
        if (now)
            stop(flocks, &flock->slots[i], stop_at_once);
    }
    pthread_mutex_unlock(&flocks->mutex);
}

/* With `stopping`, no later session is seated on them. */
static struct ducklings ducklings_of(struct flocks *flocks, const struct id *account_id,
                                     bool stopping)
{
    struct ducklings found = {0};
    pthread_mutex_lock(&flocks->mutex);
    for (struct flock *flock = flocks->flocks; flock; flock = flock->hh.next) {
        if (!id_equal(&flock->scope.account_id, account_id))
            continue;
        for (struct slot *slot = flock->slots; slot < flock->slots + FLOCK_MOST_SLOTS; slot++) {
            ducklings_add(&found, slot->duckling);
            if (stopping)
                stop(flocks, slot, stop_at_once);
        }
    }
    pthread_mutex_unlock(&flocks->mutex);
    return found;
}

void flocks_notify_here(struct flocks *flocks, const struct id *account_id, const char *verb)
{
    struct ducklings found = ducklings_of(flocks, account_id, false);
    for (size_t i = 0; i < found.count; i++)
        duckling_notify(found.items[i], verb, MESSAGE_EMPTY);
    ducklings_free(&found);
}

static void kill_each(struct ducklings doomed)
{
    for (size_t i = 0; i < doomed.count; i++)
        duckling_kill(doomed.items[i]);
    ducklings_free(&doomed);
}

void flocks_kill_here(struct flocks *flocks, const struct id *account_id)
{
    kill_each(ducklings_of(flocks, account_id, true));
}

/* Without a lease the node hears of no revocation, and its places go with its row. */
static void on_lapse(void *context)
{
    struct flocks *flocks = context;
    pthread_mutex_lock(&flocks->mutex);
    flocks->lapses++;
    for (struct flock *flock = flocks->flocks; flock; flock = flock->hh.next) {
        for (struct slot *slot = flock->slots; slot < flock->slots + FLOCK_MOST_SLOTS; slot++) {
            stop(flocks, slot, stop_at_once);
            slot_vacate(flocks, flock, slot);
        }
    }
    pthread_mutex_unlock(&flocks->mutex);
    kill_each(flocks_ducklings(flocks));
}

struct flocks *flocks_open(const struct config *config, struct cluster *cluster,
                           struct catalog_pool *catalogs, const struct duckling_handler *handler,
                           flock_planner *planner, void *context, struct error *err)
{
    struct catalog_pool *placements = NULL;
    if (cluster && !(placements = placements_open(catalogs, err)))
        return NULL;
    struct governor *governor = governor_open(config, err);
    struct hatchery *hatchery = governor ? hatchery_open(!config->no_sandbox, err) : NULL;
    if (!hatchery) {
        governor_close(governor);
        catalog_pool_close(placements);
        return NULL;
    }
    struct flocks *flocks = memory_new(1, sizeof *flocks);
    flocks->config = config;
    flocks->cluster = cluster;
    flocks->catalogs = catalogs;
    flocks->placements = placements;
    flocks->handler = handler;
    flocks->planner = planner;
    flocks->context = context;
    flocks->hatchery = hatchery;
    flocks->governor = governor;
    flocks->stopping = pool_new(STOPPING_AT_ONCE);
    pthread_mutex_init(&flocks->mutex, NULL);
    pthread_cond_init(&flocks->changed, NULL);
    pthread_cond_init(&flocks->reported, NULL);
    flocks_take_orders(flocks);
    cluster_on_lapse(cluster, on_lapse, flocks);
    return flocks;
}

void flocks_stop(struct flocks *flocks)
{
    if (flocks)
        sweep(flocks, true);
}

void flocks_close(struct flocks *flocks)
{
    if (!flocks)
        return;
    flocks_stop(flocks);
    pool_free(flocks->stopping);
    hatchery_close(flocks->hatchery);
    governor_close(flocks->governor);
    catalog_pool_close(flocks->placements);
    free(flocks);
}
