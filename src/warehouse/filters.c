#include "warehouse/filters.h"

#include <sys/queue.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "heads/hold.h"
#include "store/snapshot_json.h"

#define DERIVE_TIMEOUT (2 * MINUTE)

/* The right to refresh one share on this node. If several nodes do, the first to finish installs.
 */
struct turn {
    struct id source_id;
    LIST_ENTRY(turn) link;
};

struct filters {
    pthread_mutex_t mutex;
    pthread_cond_t turn_ended;
    LIST_HEAD(, turn) turns;
};

struct filters *filters_new(void)
{
    struct filters *filters = memory_new(1, sizeof *filters);
    pthread_mutex_init(&filters->mutex, NULL);
    pthread_cond_init(&filters->turn_ended, NULL);
    return filters;
}

void filters_free(struct filters *filters)
{
    free(filters);
}

json_t *filters_pattern(const json_t *share)
{
    return json_loads(field_text_or(share, "include_pattern", ""), 0, NULL);
}

static bool order_derivation(struct warehouse *warehouse, struct catalog *catalog,
                             struct duckling *duckling, const struct draft *draft,
                             struct error *err)
{
    struct hold *hold =
        hold_begin_draft(warehouse->holds, duckling, &draft->id, &draft->database_id);
    struct message order = message_pack("{s:O, s:b}", "pattern", draft->pattern, "is_new_pattern",
                                        draft->is_new_pattern);
    if (!hold_hand_over(hold, catalog, &draft->base, &order, err)) {
        hold_close(hold, catalog);
        message_clear(&order);
        return false;
    }
    return duckling_call(duckling, "filter", order, DERIVE_TIMEOUT, NULL, err);
}

bool draft_derive(struct warehouse *warehouse, struct catalog *catalog, struct draft *draft,
                  struct error *err)
{
    /* A share's id is never shown, so no session has this scope, and it names no database. */
    json_auto_t *databases = json_pack("[s]", draft->share_id.text);
    struct seat_request request = {
        .scope = {.account_id = draft->owner_id, .saas_mode = true, .databases = databases},
        .account = draft->owner,
    };
    draft->id = id_new();
    struct seat *seat = seat_take(warehouse->flocks, &request, err);
    bool ok = seat && order_derivation(warehouse, catalog, seat_duckling(seat), draft, err);
    seat_leave(seat);
    return ok;
}

bool draft_install(struct catalog *catalog, const struct draft *draft, const struct id *source_id,
                   struct error *err)
{
    struct record record;
    if (!record_load(catalog, &draft->id, &record, err))
        return false;
    record.id = *source_id;
    record.kind = SNAPSHOT_SHARE;
    record_save(catalog, &record);

    json_auto_t *base = snapshot_to_json(&draft->base);
    catalog_run(catalog, "UPDATE shares SET filtered_from = $2, filtered_at = $3 WHERE id = $1",
                "ijI", &draft->share_id, base, draft->base_at);
    catalog_run(catalog, "DELETE FROM snapshots WHERE id = $1", "i", &draft->id);
    return true;
}

void draft_discard(struct catalog *catalog, const struct draft *draft)
{
    catalog_rollback(catalog);
    if (id_is_set(&draft->id))
        catalog_run(catalog, "DELETE FROM snapshots WHERE id = $1", "i", &draft->id);
}

static bool is_taken(const struct filters *filters, const struct id *source_id)
{
    const struct turn *turn = LIST_FIRST(&filters->turns);
    while (turn && !id_equal(&turn->source_id, source_id))
        turn = LIST_NEXT(turn, link);
    return turn != NULL;
}

/* Returns false, having waited for it to end, if someone else had the turn. */
static bool take_turn(struct filters *filters, struct turn *turn)
{
    pthread_mutex_lock(&filters->mutex);
    bool is_free = !is_taken(filters, &turn->source_id);
    if (is_free)
        LIST_INSERT_HEAD(&filters->turns, turn, link);
    else
        pthread_cond_wait(&filters->turn_ended, &filters->mutex);
    pthread_mutex_unlock(&filters->mutex);
    return is_free;
}

static void end_turn(struct filters *filters, struct turn *turn)
{
    pthread_mutex_lock(&filters->mutex);
    LIST_REMOVE(turn, link);
    pthread_cond_broadcast(&filters->turn_ended);
    pthread_mutex_unlock(&filters->mutex);
}

/* NULL if the share has been dropped or made manual, or has another pattern now. */
static const json_t *find_automatic(struct catalog *catalog, const struct id *source_id)
{
    return catalog_row(
        catalog, "SELECT * FROM share_details WHERE source_id = $1 AND update_mode = 'AUTOMATIC'",
        "i", source_id);
}

/* The cause may name a hidden table, so it goes to the log and not to the reader. */
static bool conceal_failure(const json_t *share, struct error *err)
{
    log_error("could not filter a share", err, "{s:s, s:s}", "owner", field_text(share, "owner"),
              "share", field_text(share, "name"));
    error_set(err, SQLSTATE_WRONG_STATE, "could not apply the share's INCLUDE_PATTERN");
    return error_hint(err, "Its owner can learn why with UPDATE SHARE.");
}

/* Installs nothing if the share has changed since it was read. */
static bool rederive(struct warehouse *warehouse, struct catalog *catalog, const json_t *share,
                     struct draft *draft, struct error *err)
{
    struct id source_id = field_id(share, "source_id");
    json_auto_t *pattern = filters_pattern(share);
    draft->pattern = pattern;
    bool ok = draft_derive(warehouse, catalog, draft, err) || conceal_failure(share, err);
    if (ok) {
        catalog_begin(catalog);
        const json_t *now = find_automatic(catalog, &source_id);
        bool unchanged = field_integer(now, "revision") == field_integer(share, "revision") &&
                         field_integer(now, "filtered_at") == field_integer(share, "filtered_at");
        ok = (!unchanged || draft_install(catalog, draft, &source_id, err)) &&
             catalog_commit(catalog, err);
    }
    draft_discard(catalog, draft);
    return ok;
}

static bool is_derived_from(const json_t *share, const struct snapshot *base)
{
    json_auto_t *stored = json_loads(field_text_or(share, "filtered_from", ""), 0, NULL);
    struct snapshot from = snapshot_from_json(stored);
    return snapshot_equal(&from, base);
}

bool filters_refresh(struct warehouse *warehouse, struct catalog *catalog,
                     const struct id *source_id, int64_t max_staleness, int64_t *age,
                     struct error *err)
{
    int64_t now = catalog_now(catalog);
    int64_t fresh_since = now - max_staleness;
    const json_t *share;
    *age = 0;
    for (; (share = find_automatic(catalog, source_id)); now = catalog_now(catalog)) {
        struct draft draft = {
            .share_id = field_id(share, "id"),
            .owner_id = field_id(share, "owner_id"),
            .owner = field_text(share, "owner"),
            .database_id = field_id(share, "database_id"),
            .base_at = now,
        };
        int64_t filtered_at = field_integer(share, "filtered_at");
        *age = draft.base_at - filtered_at;
        if (filtered_at > fresh_since && *age >= 0)
            return true;

        if (!head_read(warehouse->heads, catalog, &draft.database_id, 0, &draft.base, age, err))
            return false;
        if (is_derived_from(share, &draft.base))
            return true;
        struct turn turn = {.source_id = *source_id};
        if (!take_turn(warehouse->filters, &turn))
            continue;
        bool ok = rederive(warehouse, catalog, share, &draft, err);
        end_turn(warehouse->filters, &turn);
        if (!ok)
            return false;
        fresh_since = MIN(fresh_since, draft.base_at - 1); /* the wall clock may have gone back */
    }
    return catalog_ok(catalog, err);
}
