#include "warehouse/review.h"

#include "warehouse/sources.h"
#include "warehouse/tokens.h"

bool review_outcome(struct warehouse *warehouse, bool ok, struct error *err)
{
    if (ok && !cluster_is_serving(warehouse->cluster, NULL))
        ok = error_set(err, SQLSTATE_CONNECTION_FAILURE,
                       "this node was cut off, and the change may not have reached the others yet");
    if (!ok && warehouse->cluster && error_is(err, SQLSTATE_CONNECTION_FAILURE))
        warehouse->review.is_in_doubt = true;
    return ok;
}

static bool make_due(void *review, struct visit *visit UNUSED, struct error *err UNUSED)
{
    ((struct review *)review)->is_due = true;
    return true;
}

void review_serve(struct warehouse *warehouse)
{
    cluster_serve(warehouse->cluster, "review_rights", make_due, &warehouse->review);
}

/* Transactions run one at a time, so the one in doubt is over once another has begun. */
static bool spread_doubt(struct warehouse *warehouse)
{
    struct error ignored;
    struct catalog *catalog = catalog_borrow(warehouse->catalogs);
    catalog_begin(catalog);
    bool is_settled = catalog_commit(catalog, &ignored);
    catalog_return(catalog);
    json_auto_t *answers =
        is_settled ? cluster_run_everywhere(warehouse->cluster, "review_rights", make_due,
                                            &warehouse->review, NULL, &ignored)
                   : NULL;
    return answers != NULL;
}

static void review_token(struct warehouse *warehouse, struct catalog *catalog, struct id id)
{
    const json_t *row =
        catalog_row(catalog,
                    "SELECT expires_at, suspended_at FROM tokens "
                    "JOIN accounts ON accounts.id = account_id WHERE tokens.id = $1",
                    "i", &id);
    struct error why;
    if (catalog_ok(catalog, &why) && !tokens_check_standing(row, row, &why))
        flocks_evict(warehouse->flocks, &id, &why);
}

/* A review that cannot read the catalog takes nothing away, and is repeated. */
static enum rights rights_if_known(struct catalog *catalog, const struct duckling *duckling,
                                   const struct id *source_id)
{
    struct error ignored;
    enum rights rights = sources_rights_of(catalog, duckling, source_id);
    return catalog_ok(catalog, &ignored) ? rights : RIGHTS_WRITE;
}

static bool review_all(struct warehouse *warehouse)
{
    struct catalog *catalog = catalog_borrow(warehouse->catalogs);
    json_auto_t *tokens = flocks_tokens(warehouse->flocks);
    const char *id;
    const json_t *unused;
    json_object_foreach (tokens, id, unused)
        review_token(warehouse, catalog, id_parse(id));
    holds_revoke(warehouse->holds, catalog, NULL, rights_if_known);

    struct error ignored;
    bool ok = catalog_ok(catalog, &ignored);
    catalog_return(catalog);
    return ok;
}

void review_if_due(struct warehouse *warehouse)
{
    struct review *review = &warehouse->review;
    if (atomic_exchange(&review->is_in_doubt, false) && !spread_doubt(warehouse))
        review->is_in_doubt = true;

    uint64_t departures = cluster_departures(warehouse->cluster);
    bool is_due = atomic_exchange(&review->is_due, false) || departures != review->departures;
    review->departures = departures;
    if (is_due && !review_all(warehouse))
        review->is_due = true;
}
