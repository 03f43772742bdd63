/* Who sits where, and the start and end of sessions. */
#include <errno.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/metrics.h"
#include "base/text.h"
#include "cluster/cluster.h"
#include "flock/internal.h"

/* Beyond this many in a flock, a hint is forgotten with its last session. */
#define MOST_LASTING_HINTS 10000

struct seat {
    struct flocks *flocks;
    uint64_t lapses; /* before it was taken */
    char *node_name; /* if it is elsewhere, and has none of the rest */

    int32_t number;
    uint32_t secret;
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

static struct slot *choose_here(struct flock *flock, size_t size)
{
    struct place places[FLOCK_MOST_SLOTS];
    for (size_t i = 0; i < size; i++) {
        const struct slot *slot = &flock->slots[i];
        places[i] = (struct place){slot->duckling != NULL, 0, slot->seats, slot->users};
    }
    return &flock->slots[policy_choose(places, size, 1).slot];
}

/* An idle hint leaves a replica beyond a flock that has been made smaller. */
static struct slot *choose_slot(struct flock *flock, const struct hint *hint,
                                const struct berth *berth, size_t size)
{
    if (berth)
        return &flock->slots[berth->slot];
    if (hint && (hint->seats > 0 || hint->slot < flock->slots + size))
        return hint->slot;
    return choose_here(flock, size);
}

/* Returns whether the hint is new to the seat's slot. Sessions that it has on another stay there as
 * users in their own right. */
static bool assign_hint(struct seat *seat, struct hint *hint, const char *text)
{
    if (!hint) {
        hint = memory_new(1, sizeof *hint);
        hint->text = text_copy(text);
        HASH_ADD_STR(seat->flock->hints, text, hint);
    }
    bool is_new = hint->slot != seat->slot;
    if (is_new && hint->slot) {
        for (struct seat *other = seat->flocks->seats; other; other = other->hh.next) {
            if (other->hint == hint)
                other->hint = NULL;
        }
        hint->slot->users = hint->slot->users - 1 + hint->seats;
        hint->seats = 0;
        claim_note_hint(hint, false);
    }
    seat->hint = hint;
    seat->slot->users += is_new;
    hint->slot = seat->slot;
    hint->seats++;
    return is_new;
}

static struct seat *find_seat(struct flocks *flocks, int32_t number)
{
    struct seat *seat;
    HASH_FIND(hh, flocks->seats, &number, sizeof number, seat);
    return seat;
}

static void enroll(struct seat *seat)
{
    struct flocks *flocks = seat->flocks;
    do {
        flocks->last_seat_number = flocks->last_seat_number % ((1 << SEAT_NUMBER_BITS) - 1) + 1;
        seat->number =
            cluster_number(flocks->cluster) << SEAT_NUMBER_BITS | flocks->last_seat_number;
    } while (find_seat(flocks, seat->number));
    HASH_ADD(hh, flocks->seats, number, sizeof seat->number, seat);
    metric_add(METRIC_SESSIONS, 1);
    metric_add(METRIC_SESSIONS_STARTED, 1);
}

static bool place(struct seat *seat, const struct seat_request *request,
                  const struct flock_plan *plan, struct error *err)
{
    struct flocks *flocks = seat->flocks;
    struct flock *flock = seat->flock = flock_of(flocks, &request->scope);
    const char *text = request->scope.read_scaling ? request->hint : NULL;
    struct hint *hint = NULL;
    if (text)
        HASH_FIND_STR(flock->hints, text, hint);
    struct slot *slot = seat->slot = choose_slot(flock, hint, request->berth, plan->ducklings);
    bool has_new_hint = text && assign_hint(seat, hint, text);
    slot->users += !text;
    if (slot->duckling && duckling_size(slot->duckling) != plan->size) {
        slot->stop_when_idle = true;
        slot_stop_if_idle(flocks, slot);
    }
    slot->seats++;
    return !request->berth ||
           claim_take(flocks, flock, request->berth, has_new_hint ? seat->hint : NULL, err);
}

static struct seat *seat_new(struct flocks *flocks)
{
    struct seat *seat = memory_new(1, sizeof *seat);
    seat->flocks = flocks;
    seat->lapses = flocks->lapses;
    return seat;
}

struct seat *seat_elsewhere(struct flocks *flocks, const char *node_name)
{
    struct seat *seat = seat_new(flocks);
    seat->node_name = text_copy(node_name);
    return seat;
}

struct seat *seat_take(struct flocks *flocks, const struct seat_request *request, struct error *err)
{
    struct flock_plan plan;
    if (!flocks->planner(flocks->context, &request->scope, &plan, err))
        return NULL;
    struct seat *seat = seat_new(flocks);
    random_bytes(&seat->secret, sizeof seat->secret);
    seat->token_id = request->token_id;
    seat->parent_token_id = request->parent_token_id;
    seat->expires_at = request->expires_at;
    seat->hint_ttl = request->hint_ttl;
    seat->cooldown = request->cooldown ? *request->cooldown : plan.cooldown;

    pthread_mutex_lock(&flocks->mutex);
    enroll(seat);
    if (place(seat, request, &plan, err) &&
        slot_hatch(flocks, seat->flock, seat->slot, request->account, plan.size, err)) {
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

uint32_t seat_secret(const struct seat *seat)
{
    return seat->secret;
}

/* In this order: a node serves again only after it has counted the lapse. */
bool seat_is_served(const struct seat *seat)
{
    return cluster_is_serving(seat->flocks->cluster, NULL) && seat->lapses == seat->flocks->lapses;
}

struct id flocks_token_of(struct flocks *flocks, const struct duckling *duckling, int32_t number)
{
    pthread_mutex_lock(&flocks->mutex);
    const struct seat *seat = find_seat(flocks, number);
    struct id token_id = seat && seat->duckling == duckling ? seat->token_id : (struct id){0};
    pthread_mutex_unlock(&flocks->mutex);
    return token_id;
}

json_t *flocks_tokens(struct flocks *flocks)
{
    json_t *ids = json_object();
    pthread_mutex_lock(&flocks->mutex);
    for (const struct seat *seat = flocks->seats; seat; seat = seat->hh.next) {
        if (id_is_set(&seat->token_id) && !seat->eviction)
            json_object_set_new(ids, seat->token_id.text, json_true());
    }
    pthread_mutex_unlock(&flocks->mutex);
    return ids;
}

struct id seats_account_of(struct flocks *flocks, int32_t number)
{
    pthread_mutex_lock(&flocks->mutex);
    const struct seat *seat = find_seat(flocks, number);
    struct id account_id = seat ? seat->flock->scope.account_id : (struct id){0};
    pthread_mutex_unlock(&flocks->mutex);
    return account_id;
}

void seats_cancel(struct flocks *flocks, int32_t number, const uint32_t *secret)
{
    pthread_mutex_lock(&flocks->mutex);
    struct seat *seat = find_seat(flocks, number);
    bool may = seat && seat->duckling && (!secret || *secret == seat->secret);
    struct duckling *duckling = may ? duckling_retain(seat->duckling) : NULL;
    pthread_mutex_unlock(&flocks->mutex);

    if (duckling)
        duckling_order(duckling, "cancel_session", about_session(number));
    duckling_release(duckling);
}

void seats_evict(struct flocks *flocks, const struct id *id, const struct error *why)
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

static void explain_loss(const struct seat *seat, struct error *err)
{
    if (!seat_is_served(seat))
        error_set(err, SQLSTATE_CRASH_SHUTDOWN,
                  "terminating connection because node \"%s\" was cut off from its cluster",
                  cluster_name(seat->flocks->cluster));
    else if (seat->node_name)
        error_set(err, SQLSTATE_CRASH_SHUTDOWN,
                  "terminating connection because its duckling on node \"%s\" was lost",
                  seat->node_name);
    else
        error_set(err, SQLSTATE_CRASH_SHUTDOWN,
                  "terminating connection because duckling \"%s\" has stopped",
                  duckling_name(seat->duckling));
    error_hint(err, "Every acknowledged commit is safe. Connect again to start a new one.");
}

void seat_explain_end(struct seat *seat, struct error *err)
{
    pthread_mutex_lock(&seat->flocks->mutex);
    if (seat->eviction)
        *err = *seat->eviction;
    else
        explain_loss(seat, err);
    pthread_mutex_unlock(&seat->flocks->mutex);
}

static void free_place(struct seat *seat)
{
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

    /* At once, so that a client that connects again finds this replica free. */
    if (seat->slot->claim != CLAIM_NONE && seat->flock->scope.read_scaling) {
        struct error ignored;
        seat->slot->has_news = true;
        claims_report(flocks, seat->flock, &ignored);
    }
    pthread_mutex_unlock(&flocks->mutex);
}

void seat_leave(struct seat *seat)
{
    if (!seat)
        return;
    if (seat->slot)
        free_place(seat);
    if (seat->duckling)
        duckling_notify(seat->duckling, "end_sessions",
                        message_pack("{s:[i]}", "process_ids", seat->number));
    duckling_release(seat->duckling);
    free(seat->eviction);
    free(seat->node_name);
    free(seat);
}
