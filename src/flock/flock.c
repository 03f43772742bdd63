/* The life of ducklings. seat.c decides who sits where. */
#include "flock/internal.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/thread.h"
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
    json_incref(scope->databases);
    HASH_ADD_STR(flocks->flocks, key, flock);
    return flock;
}

static void on_request(void *context, struct duckling *duckling, struct frame *request)
{
    struct flocks *flocks = context;
    flocks->handler->received(flocks->context, duckling, request);
}

static void on_death(void *context, struct duckling *duckling)
{
    struct flocks *flocks = context;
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

bool slot_hatch(struct flocks *flocks, struct flock *flock, struct slot *slot, const char *account,
                struct error *err)
{
    static const struct duckling_handler handler = {.received = on_request, .died = on_death};

    while (slot->hatching)
        pthread_cond_wait(&flocks->changed, &flocks->mutex);
    forget_if_dead(slot);
    if (slot->duckling)
        return true;

    slot->hatching = true;
    flocks->living++;
    pthread_mutex_unlock(&flocks->mutex);

    char *name = flock->scope.read_scaling ? text_format("%s.rs.%td", account, slot - flock->slots)
                                           : text_format("%s.rw", account);
    struct egg egg;
    struct duckling *duckling = NULL;
    if (hatchery_take(flocks->hatchery, &egg, err))
        duckling = duckling_hatch(egg, &flock->scope, account, name, &handler, flocks, err);
    free(name);

    pthread_mutex_lock(&flocks->mutex);
    slot->hatching = false;
    slot->stop_when_idle = false;
    slot->duckling = duckling;
    if (!duckling)
        flocks->living--;
    pthread_cond_broadcast(&flocks->changed);
    return duckling != NULL;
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

void hint_expire(struct flock *flock, struct hint *hint)
{
    if (hint->seats > 0 || clock_steady() < hint->expires_at)
        return;
    hint->slot->users--;
    HASH_DEL(flock->hints, hint);
    free(hint->text);
    free(hint);
}

static void sweep_flock(struct flocks *flocks, struct flock *flock, bool closing)
{
    struct hint *hint, *next;
    HASH_ITER (hh, flock->hints, hint, next) {
        if (closing)
            hint->expires_at = 0;
        hint_expire(flock, hint);
    }

    bool in_use = false;
    for (struct slot *slot = flock->slots; slot < flock->slots + FLOCK_MOST_SLOTS; slot++) {
        slot->stop_when_idle |= closing;
        forget_if_dead(slot);
        if (slot->duckling)
            slot_stop_if_idle(flocks, slot);
        in_use |= slot->duckling || slot->users > 0;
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
    flocks_evict_expired(flocks);
}

void flocks_shut_down(struct flocks *flocks, const struct scope *scope, bool now)
{
    pthread_mutex_lock(&flocks->mutex);
    struct flock *flock = flock_of(flocks, scope);
    for (struct slot *slot = flock->slots; slot < flock->slots + FLOCK_MOST_SLOTS; slot++) {
        slot->stop_when_idle = true;
        if (now)
            stop(flocks, slot, stop_at_once);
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

void flocks_notify(struct flocks *flocks, const struct id *account_id, const char *verb)
{
    struct ducklings found = ducklings_of(flocks, account_id, false);
    for (size_t i = 0; i < found.count; i++)
        duckling_notify(found.items[i], verb, MESSAGE_EMPTY);
    ducklings_free(&found);
}

void flocks_kill(struct flocks *flocks, const struct id *account_id)
{
    struct ducklings found = ducklings_of(flocks, account_id, true);
    for (size_t i = 0; i < found.count; i++)
        duckling_kill(found.items[i]);
    ducklings_free(&found);
}

struct flocks *flocks_open(const struct config *config, const struct duckling_handler *handler,
                           void *context, struct error *err)
{
    struct hatchery *hatchery = hatchery_open(!config->no_sandbox, err);
    if (!hatchery)
        return NULL;
    struct flocks *flocks = memory_new(1, sizeof *flocks);
    flocks->config = config;
    flocks->handler = handler;
    flocks->context = context;
    flocks->hatchery = hatchery;
    flocks->stopping = pool_new(STOPPING_AT_ONCE);
    pthread_mutex_init(&flocks->mutex, NULL);
    pthread_cond_init(&flocks->changed, NULL);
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
    free(flocks);
}
