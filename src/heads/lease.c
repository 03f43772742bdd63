/* Who may move a head, and moving it. */
#include <unistd.h>

#include "base/clock.h"
#include "base/field.h"
#include "base/log.h"
#include "config/config.h"
#include "flock/duckling.h"
#include "heads/internal.h"

#define RECALL_GRACE (10 * SECOND) /* beyond its patience, before a silent holder is killed */

bool lease_refuse(struct error *err)
{
    error_set(err, SQLSTATE_LOCK_NOT_AVAILABLE,
              "could not write to the database: another duckling is still writing to it");
    return error_hint(err, "Try again when its statement has finished.");
}

bool lease_report_lost(struct error *err)
{
    return error_set(err, SQLSTATE_SERIALIZATION_FAILURE, "the database has another writer now");
}

static bool is_current(struct lease lease)
{
    return lease.head->leased && lease.head->fence == lease.fence;
}

static bool may_write(struct lease lease, struct error *err)
{
    struct head *head = lease.head;
    return (is_current(lease) && claim_is_ours(head) && head->claim.fence == head->leased_under) ||
           lease_report_lost(err);
}

static void end(struct lease lease, struct catalog *catalog)
{
    struct head *head = lease.head;
    struct error err;
    if (!is_current(lease))
        return;
    head->leased = false;
    duckling_release(head->holder);
    head->holder = NULL;
    head->offered_at = 0; /* the holder has seen newer commits than the offer has */
    if (claim_is_ours(head) && !head_settle(head, catalog, &err))
        log_error("could not recover a database", &err, "{s:s}", "database_id",
                  head->database_id.text);
    pthread_cond_broadcast(&head->changed);
}

void lease_end(struct lease lease, struct catalog *catalog)
{
    if (!lease.head)
        return;
    pthread_mutex_lock(&lease.head->mutex);
    end(lease, catalog);
    pthread_mutex_unlock(&lease.head->mutex);
}

/* Asks the holder to give the lease up, unlocking meanwhile. Returns false if it will not. */
static bool recall(struct head *head, struct catalog *catalog, int64_t deadline)
{
    struct lease lease = {head, head->fence};
    struct duckling *holder = duckling_retain(head->holder);
    int64_t patience = MAX(deadline - clock_steady(), 0);
    struct message request = message_pack("{s:I, s:I}", "hold", (json_int_t)head->hold, "patience",
                                          (json_int_t)patience);
    pthread_mutex_unlock(&head->mutex);

    struct error err;
    bool freed = duckling_call(holder, "recall", request, patience + RECALL_GRACE, NULL, &err) ||
                 error_is(&err, SQLSTATE_CRASH_SHUTDOWN);
    bool still_attaching = !freed && error_is(&err, SQLSTATE_OBJECT_IN_USE);
    if (still_attaching)
        usleep(MILLISECOND);
    duckling_release(holder);

    pthread_mutex_lock(&head->mutex);
    if (freed)
        end(lease, catalog);
    return freed || (still_attaching && clock_steady() < deadline);
}

/* On success the caller stays the first contender until it calls step_aside(). */
static bool await_turn(struct head *head, struct catalog *catalog, struct contender *self,
                       bool only_if_free, int64_t deadline, struct error *err)
{
    bool ok = !(only_if_free && head->leased);
    TAILQ_INSERT_TAIL(&head->contenders, self, link);
    while (ok && (head->leased || TAILQ_FIRST(&head->contenders) != self)) {
        if (head->holder && TAILQ_FIRST(&head->contenders) == self)
            ok = recall(head, catalog, deadline);
        else
            ok = clock_wait(&head->changed, &head->mutex, deadline);
    }
    return ok || lease_refuse(err);
}

static void step_aside(struct head *head, struct contender *self)
{
    TAILQ_REMOVE(&head->contenders, self, link);
    pthread_cond_broadcast(&head->changed);
}

bool lease_take(struct heads *heads, struct catalog *catalog, const struct lease_request *request,
                struct lease *lease, struct snapshot *snapshot, struct error *err)
{
    enum lease_patience patience = request->patience;
    int64_t deadline = clock_steady() + (patience == LEASE_WAIT ? heads->config->lease_timeout : 0);
    struct head *head = head_lock(heads, &request->database_id);
    struct contender self;
    bool ok = await_turn(head, catalog, &self, patience == LEASE_IF_FREE, deadline, err) &&
              claim_make(head, catalog, patience, deadline, err) &&
              (head_settle(head, catalog, err) || (request->discards && head->loaded));
    if (ok) {
        head->leased = true;
        head->leased_under = head->claim.fence;
        head->holder = request->holder ? duckling_retain(request->holder) : NULL;
        head->hold = request->hold;
        *lease = (struct lease){head, ++head->fence};
        *snapshot = head->record.snapshot;
        record_pin(catalog, snapshot);
    }
    step_aside(head, &self);
    pthread_mutex_unlock(&head->mutex);
    return ok;
}

/* Another node waits its turn like a duckling. The past is saved first, so that it stays in order.
 */
static bool yield_in_turn(struct head *head, struct catalog *catalog, const struct visit *visit,
                          struct error *err)
{
    const json_t *request = visit->request->body;
    struct contender self;
    bool ok = await_turn(head, catalog, &self, field_flag(request, "if_free"),
                         clock_steady() + field_integer(request, "wait"), err);
    if (ok && head->moments.length > 0) {
        pthread_mutex_unlock(&head->mutex);
        ok = head_save_own_moments(head, catalog, head->heads->save, err);
        pthread_mutex_lock(&head->mutex);
    }
    ok = ok && claim_pass(head, catalog, &visit->node, err);
    step_aside(head, &self);
    return ok;
}

/* Without the head, this node's first contender may itself be waiting for the node that asks. */
bool lease_yield(void *context, struct visit *visit, struct error *err)
{
    struct heads *heads = context;
    struct id database_id = field_id(visit->request->body, "database_id");
    struct catalog *catalog = catalog_borrow(heads->catalogs);
    struct head *head = head_lock(heads, &database_id);
    bool ok = claim_is_ours(head) || head->leased ? yield_in_turn(head, catalog, visit, err)
                                                  : claim_pass(head, catalog, &visit->node, err);
    pthread_mutex_unlock(&head->mutex);
    catalog_return(catalog);
    return ok;
}

static void move_to(struct head *head, const struct record *record)
{
    head->record = *record;
    head_note_moment(head, clock_wall());
}

bool lease_publish(struct lease lease, struct catalog *catalog,
                   bool (*prepare)(void *, struct catalog *, struct record *, struct error *),
                   void *context, struct error *err)
{
    struct head *head = lease.head;
    pthread_mutex_lock(&head->mutex);
    struct record record = head->record;
    catalog_begin(catalog);
    bool ok = may_write(lease, err) && prepare(context, catalog, &record, err);
    if (ok) {
        record_save(catalog, &record);
        ok = claim_write(head, catalog, &record, err) && catalog_commit(catalog, err);
        if (ok)
            move_to(head, &record);
        else
            claim_drop(head);
    }
    catalog_rollback(catalog);
    pthread_mutex_unlock(&head->mutex);
    return ok;
}

static bool lengthen(struct record *record, const struct wal_prefix *longer, struct error *err)
{
    for (size_t i = 0; i < WAL_NAMES; i++) {
        struct wal_prefix *wal = &record->snapshot.wals[i];
        if ((record->growing_wals & 1U << i) && id_equal(&wal->object, &longer->object) &&
            wal->length <= longer->length) {
            wal->length = longer->length;
            return true;
        }
    }
    return error_set(err, SQLSTATE_PROTOCOL_VIOLATION, "the head has no such WAL to lengthen");
}

bool lease_advance(struct lease lease, struct catalog *catalog, const struct wal_prefix *wal,
                   struct error *err)
{
    struct head *head = lease.head;
    pthread_mutex_lock(&head->mutex);
    struct record record = head->record;
    bool ok = may_write(lease, err) && lengthen(&record, wal, err);
    if (ok && (ok = claim_write(head, catalog, &record, err)))
        move_to(head, &record);
    pthread_mutex_unlock(&head->mutex);
    return ok;
}
