/* A host's side of placement: it claims each place before it runs a duckling there, reports who
 * uses it, and gives it up. The host's memory is the truth, so lost writes mend themselves. */
#include <xxhash.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/field.h"
#include "base/text.h"
#include "catalog/catalog.h"
#include "cluster/cluster.h"
#include "flock/internal.h"

#define REVIEW_PERIOD (5 * SECOND)

/* A scope's key may be too long for an index. An account can only collide with itself. */
struct flock_name flock_name_of(const struct scope *scope)
{
    char *key = scope_key(scope);
    struct flock_name name;
    text_write(name.text, sizeof name.text, "%s/%016llx", scope->account_id.text,
               (unsigned long long)XXH3_64bits(key, strlen(key)));
    free(key);
    return name;
}

/* What is to be written about one slot. */
struct report {
    struct slot *slot;
    int64_t number;
    bool is_vacant;
    int64_t seats, users, arrivals;
    json_t *hints;
    bool is_ours; /* the outcome */
};

static bool is_vacant(const struct slot *slot)
{
    return !slot->duckling && !slot->hatching && slot->users == 0;
}

static bool has_news(const struct slot *slot)
{
    return slot->claim != CLAIM_NONE && (slot->has_news || is_vacant(slot));
}

static struct report take_news(struct flock *flock, struct slot *slot)
{
    struct report report = {slot,
                            slot - flock->slots,
                            is_vacant(slot),
                            (int64_t)slot->seats,
                            (int64_t)slot->users,
                            (int64_t)slot->arrivals,
                            .hints = slot->hint_news};
    slot->has_news = false;
    slot->arrivals = 0;
    slot->hint_news = NULL;
    if (report.is_vacant)
        slot->claim = CLAIM_NONE;
    return report;
}

static void write_report(struct catalog *catalog, const char *flock, const struct id *self,
                         struct report *report)
{
    if (report->is_vacant) {
        catalog_queue(catalog, "DELETE FROM places WHERE flock = $1 AND slot = $2 AND node_id = $3",
                      "sIi", flock, report->number, self);
        return;
    }
    report->is_ours =
        catalog_run(catalog,
                    "INSERT INTO places (flock, slot, node_id, seats, users) "
                    "VALUES ($1, $2, $3, $4, $5) ON CONFLICT (flock, slot) DO UPDATE "
                    "SET seats = $4, users = $5, expected = greatest(places.expected - $6, 0) "
                    "WHERE places.node_id = $3",
                    "sIiIII", flock, report->number, self, report->seats, report->users,
                    report->arrivals) > 0;
    const char *hint;
    const json_t *is_here;
    json_object_foreach (report->is_ours ? report->hints : NULL, hint, is_here) {
        catalog_queue(catalog,
                      json_is_true(is_here)
                          ? "INSERT INTO hints VALUES ($1, $2, $3) ON CONFLICT DO NOTHING"
                          : "DELETE FROM hints WHERE flock = $1 AND hint = $2 AND slot = $3",
                      "ssI", flock, hint, report->number);
    }
}

static bool write_reports(struct flocks *flocks, const struct flock *flock, struct report *reports,
                          size_t count, struct error *err)
{
    if (!cluster_is_serving(flocks->cluster, err))
        return false;
    struct id self = cluster_self(flocks->cluster);
    struct catalog *catalog = catalog_borrow(flocks->placements);
    catalog_begin_casual(catalog, NULL);
    for (size_t i = 0; i < count; i++)
        write_report(catalog, flock->name.text, &self, &reports[i]);
    bool ok = catalog_commit(catalog, err);
    catalog_return(catalog);
    return ok;
}

void slot_vacate(struct flocks *flocks, struct flock *flock, struct slot *slot)
{
    slot->claim = CLAIM_NONE;
    slot->arrivals = 0;
    json_decref(slot->hint_news);
    slot->hint_news = NULL;
    struct hint *hint, *next;
    HASH_ITER (hh, flock->hints, hint, next) {
        if (hint->slot == slot) {
            hint->expires_at = 0;
            hint_expire(flock, hint);
        }
    }
    slot->stop_when_idle = true;
    slot_stop_if_idle(flocks, slot);
}

/* A place that could not be given up is found again by the review. */
static void settle(struct flocks *flocks, struct flock *flock, struct report *report,
                   bool is_written)
{
    struct slot *slot = report->slot;
    json_auto_t *hints = report->hints;
    if (report->is_vacant || slot->claim == CLAIM_NONE)
        return;
    if (!is_written) {
        slot->has_news = true;
        if (slot->hint_news)
            json_object_update_missing(slot->hint_news, hints);
        else
            slot->hint_news = json_incref(hints);
    } else if (report->is_ours) {
        slot->claim = CLAIM_HELD;
    } else {
        slot_vacate(flocks, flock, slot);
    }
}

/* One at a time, so that an older report cannot overwrite a newer. Those who wait share the next.
 */
bool claims_report(struct flocks *flocks, struct flock *flock, struct error *err)
{
    flock->reporters++;
    while (flock->is_reporting)
        pthread_cond_wait(&flocks->reported, &flocks->mutex);

    struct report reports[FLOCK_MOST_SLOTS];
    size_t count = 0;
    for (struct slot *slot = flock->slots; slot < flock->slots + FLOCK_MOST_SLOTS; slot++) {
        if (has_news(slot))
            reports[count++] = take_news(flock, slot);
    }
    bool ok = true;
    if (count > 0) {
        uint64_t lapses = flocks->lapses;
        flock->is_reporting = true;
        pthread_mutex_unlock(&flocks->mutex);
        ok = write_reports(flocks, flock, reports, count, err);
        pthread_mutex_lock(&flocks->mutex);
        for (size_t i = 0; i < count; i++)
            settle(flocks, flock, &reports[i], ok && lapses == flocks->lapses);
        flock->is_reporting = false;
        pthread_cond_broadcast(&flocks->reported);
    }
    flock->reporters--;
    return ok;
}

void claims_report_all(struct flocks *flocks)
{
    struct error ignored;
    struct flock *flock = flocks->flocks;
    while (flock && claims_report(flocks, flock, &ignored))
        flock = flock->hh.next;
}

void claim_note_hint(const struct hint *hint, bool is_here)
{
    struct slot *slot = hint->slot;
    if (slot->claim == CLAIM_NONE)
        return;
    if (!slot->hint_news)
        slot->hint_news = json_object();
    json_object_set_new(slot->hint_news, hint->text, json_boolean(is_here));
    slot->has_news = true;
}

bool claim_take(struct flocks *flocks, struct flock *flock, const struct berth *berth,
                const struct hint *new_hint, struct error *err)
{
    struct slot *slot = &flock->slots[berth->slot];
    if (slot->claim == CLAIM_NONE)
        slot->claim = CLAIM_WANTED;
    slot->arrivals += berth->is_expected;
    slot->has_news |= flock->scope.read_scaling || slot->claim == CLAIM_WANTED;
    if (new_hint)
        claim_note_hint(new_hint, true);

    /* The node that placed the session has counted it, and written its hint. */
    bool can_wait = slot->claim == CLAIM_HELD && (!new_hint || berth->is_expected);
    if ((can_wait || claims_report(flocks, flock, err)) && slot->claim == CLAIM_HELD)
        return true;
    return error_set(err, SQLSTATE_CANNOT_CONNECT_NOW, "could not settle where a duckling runs");
}

/* Returns this node's rows by "flock/slot", or NULL. */
static json_t *read_own_places(struct flocks *flocks, struct catalog *catalog)
{
    struct id self = cluster_self(flocks->cluster);
    const json_t *rows = catalog_rows(
        catalog, "SELECT flock || '/' || slot AS key, flock, slot FROM places WHERE node_id = $1",
        "i", &self);
    struct error ignored;
    json_t *by_key = catalog_ok(catalog, &ignored) ? json_object() : NULL;
    size_t i;
    json_t *row;
    json_array_foreach (rows, i, row)
        json_object_set(by_key, field_text(row, "key"), row);
    return by_key;
}

/* Leaves in `rows` those that nothing here claims. A claim without a row is made again. */
static void match_claims(struct flocks *flocks, json_t *rows)
{
    pthread_mutex_lock(&flocks->mutex);
    for (struct flock *flock = flocks->flocks; flock; flock = flock->hh.next) {
        for (struct slot *slot = flock->slots; slot < flock->slots + FLOCK_MOST_SLOTS; slot++) {
            if (slot->claim == CLAIM_NONE)
                continue;
            char *key = text_format("%s/%td", flock->name.text, slot - flock->slots);
            slot->has_news |= json_object_del(rows, key) != 0;
            free(key);
        }
    }
    pthread_mutex_unlock(&flocks->mutex);
}

/* Finds the places that have moved away, and those whose session never came. */
static void review(struct flocks *flocks)
{
    struct id self = cluster_self(flocks->cluster);
    struct catalog *catalog = catalog_borrow(flocks->placements);
    json_auto_t *rows = read_own_places(flocks, catalog);
    if (rows)
        match_claims(flocks, rows);
    const char *key;
    const json_t *row;
    json_object_foreach (rows, key, row) {
        catalog_run(catalog,
                    "DELETE FROM places WHERE flock = $1 AND slot = $2 AND node_id = $3"
                    "  AND " STILL_EXPECTED " = 0",
                    "sIi", field_text(row, "flock"), field_integer(row, "slot"), &self);
    }
    catalog_return(catalog);
}

void claims_sweep(struct flocks *flocks)
{
    if (!flocks->cluster || !cluster_is_serving(flocks->cluster, NULL))
        return;
    if (clock_steady() >= flocks->review_at) {
        flocks->review_at = clock_steady() + REVIEW_PERIOD;
        review(flocks);
    }
    pthread_mutex_lock(&flocks->mutex);
    claims_report_all(flocks);
    pthread_mutex_unlock(&flocks->mutex);
}
