/* Who sits where, and the start and end of sessions. */
#include <errno.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/metrics.h"
#include "base/text.h"
#include "flock/internal.h"

/* Beyond this many in a flock, a hint is forgotten with its last session. */
#define MOST_LASTING_HINTS 10000

struct seat {
    int32_t number;
    struct flocks *flocks;
    struct flock *flock;
    struct slot *slot;
    struct hint *hint;
    int64_t hint_ttl;
    int64_t cooldown;
    struct duckling *duckling;
    struct id token_id;
    struct id parent_token_id;
    int64_t expires_at;
    struct error *eviction; /* NULL unless the gateway has ended the session */
    UT_hash_handle hh;
};

/* Fewest sessions first, since a hint may long outlast its last; then fewest users; then one that
 * is already running. */
static bool is_better(const struct slot *slot, const struct slot *best)
{
    if (slot->seats != best->seats)
        return slot->seats < best->seats;
    if (slot->users != best->users)
        return slot->users < best->users;
    return slot->duckling && !best->duckling;
}

static struct slot *add_user(struct flock *flock, size_t size)
{
    struct slot *best = flock->slots;
    for (size_t i = 1; i < MIN(size, FLOCK_MOST_SLOTS); i++) {
        if (is_better(&flock->slots[i], best))
            best = &flock->slots[i];
    }
    best->users++;
    return best;
}

static struct hint *assign_hint(struct flock *flock, const char *text, size_t size)
{
    struct hint *hint;
    HASH_FIND_STR(flock->hints, text, hint);
    if (!hint) {
        hint = memory_new(1, sizeof *hint);
        hint->text = text_copy(text);
        hint->slot = add_user(flock, size);
        HASH_ADD_STR(flock->hints, text, hint);
    } else if (hint->seats == 0 && hint->slot >= flock->slots + size) {
        hint->slot->users--; /* the flock has been made smaller */
        hint->slot = add_user(flock, size);
    }
    hint->seats++;
    return hint;
}

static struct seat *find_seat(struct flocks *flocks, int32_t number)
{
    struct seat *seat;
    HASH_FIND(hh, flocks->seats, &number, sizeof number, seat);
    return seat;
}

static void place(struct seat *seat, const struct seat_request *request,
                  const struct flock_plan *plan)
{
    struct flocks *flocks = seat->flocks;
    do
        seat->number = flocks->last_seat_number = flocks->last_seat_number % INT32_MAX + 1;
    while (find_seat(flocks, seat->number));
    HASH_ADD(hh, flocks->seats, number, sizeof seat->number, seat);
    metric_add(METRIC_SESSIONS, 1);
    metric_add(METRIC_SESSIONS_STARTED, 1);

    seat->flock = flock_of(flocks, &request->scope);
    size_t size = plan->ducklings;
    if (request->hint && request->scope.read_scaling)
        seat->hint = assign_hint(seat->flock, request->hint, size);
    seat->slot = seat->hint ? seat->hint->slot : add_user(seat->flock, size);
    if (seat->slot->duckling && duckling_size(seat->slot->duckling) != plan->size) {
        seat->slot->stop_when_idle = true;
        slot_stop_if_idle(flocks, seat->slot);
    }
    seat->slot->seats++;
}

struct seat *seat_take(struct flocks *flocks, const struct seat_request *request, struct error *err)
{
    struct flock_plan plan;
    if (!flocks->planner(flocks->context, &request->scope, &plan, err))
        return NULL;
    struct seat *seat = memory_new(1, sizeof *seat);
    seat->flocks = flocks;
    seat->token_id = request->token_id;
    seat->parent_token_id = request->parent_token_id;
    seat->expires_at = request->expires_at;
    seat->hint_ttl = request->hint_ttl;
    seat->cooldown = request->cooldown ? *request->cooldown : plan.cooldown;

    pthread_mutex_lock(&flocks->mutex);
    place(seat, request, &plan);
    if (slot_hatch(flocks, seat->flock, seat->slot, request->account, plan.size, err)) {
        seat->duckling = duckling_retain(seat->slot->duckling);
        governor_allow_sessions(flocks->governor, seat->duckling, seat->slot->seats);
    }
    pthread_mutex_unlock(&flocks->mutex);

    if (seat->duckling)
        return seat;
    seat_leave(seat);
    return NULL;
}

static struct message about_session(int32_t number)
{
    return message_pack("{s:i}", "process_id", number);
}

int seat_connect(struct seat *seat, const json_t *options, struct error *err)
{
    int sockets[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) != 0) {
        error_set_errno(err, errno, "could not start a session");
        return -1;
    }
    struct message message = about_session(seat->number);
    json_object_update(message.body, (json_t *)options);
    message.fd = sockets[1];
    duckling_notify(seat->duckling, "open_session", message);

    /* An eviction that came before the session existed has missed it. */
    pthread_mutex_lock(&seat->flocks->mutex);
    if (seat->eviction)
        shutdown(sockets[0], SHUT_RDWR);
    pthread_mutex_unlock(&seat->flocks->mutex);
    return sockets[0];
}

struct duckling *seat_duckling(const struct seat *seat)
{
    return seat->duckling;
}

int32_t seat_number(const struct seat *seat)
{
    return seat->number;
}

struct id flocks_token_of(struct flocks *flocks, const struct duckling *duckling, int32_t number)
{
    pthread_mutex_lock(&flocks->mutex);
    const struct seat *seat = find_seat(flocks, number);
    struct id token_id = seat && seat->duckling == duckling ? seat->token_id : (struct id){0};
    pthread_mutex_unlock(&flocks->mutex);
    return token_id;
}

struct id flocks_account_of(struct flocks *flocks, int32_t number)
{
    pthread_mutex_lock(&flocks->mutex);
    const struct seat *seat = find_seat(flocks, number);
    struct id account_id = seat ? seat->flock->scope.account_id : (struct id){0};
    pthread_mutex_unlock(&flocks->mutex);
    return account_id;
}

void flocks_cancel(struct flocks *flocks, int32_t number)
{
    pthread_mutex_lock(&flocks->mutex);
    struct seat *seat = find_seat(flocks, number);
    struct duckling *duckling = seat && seat->duckling ? duckling_retain(seat->duckling) : NULL;
    pthread_mutex_unlock(&flocks->mutex);

    if (duckling)
        duckling_order(duckling, "cancel_session", about_session(number));
    duckling_release(duckling);
}

/* Ends the sessions of the token or account `id` or, if that is NULL, those that have expired. */
static void evict(struct flocks *flocks, const struct id *id, const struct error *why)
{
    struct ducklings ducklings = {0};
    json_auto_t *numbers = json_array();
    int64_t now = clock_wall();

    pthread_mutex_lock(&flocks->mutex);
    for (struct seat *seat = flocks->seats; seat; seat = seat->hh.next) {
        bool chosen = id ? id_equal(id, &seat->token_id) || id_equal(id, &seat->parent_token_id) ||
                               id_equal(id, &seat->flock->scope.account_id)
                         : seat->expires_at && seat->expires_at <= now && !seat->eviction;
        if (!chosen)
            continue;
        if (!seat->eviction)
            seat->eviction = (struct error *)memory_copy(why, sizeof *why);
        json_array_append_new(numbers, json_integer(seat->number));
        ducklings_add(&ducklings, seat->duckling);
    }
    pthread_mutex_unlock(&flocks->mutex);

    for (size_t i = 0; i < ducklings.count; i++)
        duckling_order(ducklings.items[i], "end_sessions",
                       message_pack("{s:O}", "process_ids", numbers));
    ducklings_free(&ducklings);
}

void flocks_evict(struct flocks *flocks, const struct id *id, const struct error *why)
{
    evict(flocks, id, why);
}

void flocks_evict_expired(struct flocks *flocks)
{
    struct error why;
    error_set(&why, SQLSTATE_INVALID_PASSWORD, "terminating connection because its token expired");
    evict(flocks, NULL, &why);
}

void seat_explain_end(struct seat *seat, struct error *err)
{
    pthread_mutex_lock(&seat->flocks->mutex);
    if (seat->eviction) {
        *err = *seat->eviction;
    } else {
        error_set(err, SQLSTATE_CRASH_SHUTDOWN,
                  "terminating connection because duckling \"%s\" has stopped",
                  duckling_name(seat->duckling));
        error_hint(err, "Every acknowledged commit is safe. Connect again to start a new one.");
    }
    pthread_mutex_unlock(&seat->flocks->mutex);
}

void seat_leave(struct seat *seat)
{
    if (!seat)
        return;
    struct flocks *flocks = seat->flocks;
    int64_t now = clock_steady();

    pthread_mutex_lock(&flocks->mutex);
    HASH_DEL(flocks->seats, seat);
    metric_add(METRIC_SESSIONS, -1);
    seat->slot->seats--;
    seat->slot->left_at = now;
    seat->slot->idle_until = now + seat->cooldown;
    if (seat->hint) {
        bool lasts = HASH_COUNT(seat->flock->hints) <= MOST_LASTING_HINTS;
        seat->hint->seats--;
        seat->hint->expires_at = lasts ? now + seat->hint_ttl : 0;
        hint_expire(seat->flock, seat->hint);
    } else {
        seat->slot->users--;
    }
    slot_stop_if_idle(flocks, seat->slot);
    pthread_mutex_unlock(&flocks->mutex);

    if (seat->duckling)
        duckling_notify(seat->duckling, "end_sessions",
                        message_pack("{s:[i]}", "process_ids", seat->number));
    duckling_release(seat->duckling);
    free(seat->eviction);
    free(seat);
}
