/* Which node of a cluster may move a head. The head's row names that node, which keeps the head
 * until another asks for it or its own row in `nodes` goes. Among that node's ducklings the lease
 * moves as on one machine. */
#include "base/clock.h"
#include "heads/internal.h"

#define LEAST_ATTEMPTS 4 /* a head may move on while it is being asked for */

void claim_drop(struct head *head)
{
    if (!head->heads->cluster)
        return;
    head->claim = (struct claim){0};
    head->loaded = false;
    head->offered_at = 0;
    /* Saved after another node's, they would be taken for later states. */
    buffer_free(&head->moments);
    head->newest = (struct moment){0};
}

bool claim_is_ours(struct head *head)
{
    struct cluster *cluster = head->heads->cluster;
    if (!cluster)
        return true;
    if (!id_is_set(&head->claim.node))
        return false;
    bool is_serving = cluster_is_serving(cluster, NULL);
    struct id self = cluster_self(cluster);
    if (is_serving && id_equal(&self, &head->claim.node))
        return true;
    claim_drop(head);
    return false;
}

bool claim_if_free(struct head *head, struct catalog *catalog, struct error *err)
{
    if (claim_is_ours(head))
        return true;
    if (!cluster_is_serving(head->heads->cluster, err))
        return false;
    struct id self = cluster_self(head->heads->cluster);
    const json_t *row =
        catalog_row(catalog,
                    "UPDATE snapshots SET node_id = $2, fence = fence + 1, growing_wals = 0 "
                    "WHERE id = $1 AND (node_id IS NULL OR node_id = $2) RETURNING *",
                    "ii", &head->database_id, &self);
    if (!row)
        return head_settle(head, catalog, err);
    head->record = record_of_row(row);
    head->claim = head->record.claim;
    head->loaded = true;
    return true;
}

/* Whoever would take a lease only if it is free does not wait for a node to be given up either. */
static bool ask_to_yield(struct head *head, enum lease_patience patience, int64_t deadline,
                         struct error *err)
{
    struct cluster *cluster = head->heads->cluster;
    struct id owner = head->record.claim.node;
    struct message request =
        message_pack("{s:s, s:b, s:I}", "database_id", head->database_id.text, "if_free",
                     patience == LEASE_IF_FREE, "wait", (json_int_t)(deadline - clock_steady()));
    pthread_mutex_unlock(&head->mutex);
    bool ok =
        cluster_call(cluster, &owner, "yield_head", request,
                     patience == LEASE_IF_FREE ? CLUSTER_ONCE : CLUSTER_WHILE_SERVING, NULL, err);
    pthread_mutex_lock(&head->mutex);
    if (!ok && error_is(err, SQLSTATE_CONNECTION_FAILURE))
        return lease_refuse(err);
    return ok || error_is(err, SQLSTATE_CRASH_SHUTDOWN);
}

bool claim_make(struct head *head, struct catalog *catalog, enum lease_patience patience,
                int64_t deadline, struct error *err)
{
    for (int attempts = 0; claim_if_free(head, catalog, err); attempts++) {
        if (claim_is_ours(head))
            return true;
        if (attempts >= LEAST_ATTEMPTS && clock_steady() >= deadline)
            return lease_refuse(err);
        if (id_is_set(&head->record.claim.node) && !ask_to_yield(head, patience, deadline, err))
            return false;
    }
    return false;
}

bool claim_write(struct head *head, struct catalog *catalog, const struct record *record,
                 struct error *err)
{
    if (!head->heads->cluster)
        return true;
    const struct wal_prefix *wals = record->snapshot.wals;
    bool written =
        claim_is_ours(head) &&
        catalog_row(catalog,
                    "UPDATE snapshots SET wal_length = $4, checkpoint_wal_length = $5,"
                    "  growing_wals = $6, definitions = $7, created_at = $8 "
                    "WHERE id = $1 AND node_id = $2 AND fence = $3 RETURNING id",
                    "iiIIIIsI", &head->database_id, &head->claim.node, head->claim.fence,
                    (int64_t)wals[WAL_MAIN].length, (int64_t)wals[WAL_CHECKPOINT].length,
                    (int64_t)record->growing_wals, head_present_tag(head).text, clock_wall());
    if (!written)
        claim_drop(head);
    return catalog_ok(catalog, err) && (written || lease_report_lost(err));
}

/* The fence is for when this arrives late, after it was given up and the head claimed anew. */
bool claim_pass(struct head *head, struct catalog *catalog, const struct id *node,
                struct error *err)
{
    struct id self = cluster_self(head->heads->cluster);
    if (!claim_is_ours(head) && !head_settle(head, catalog, err))
        return false;
    claim_drop(head);
    catalog_row(catalog,
                "UPDATE snapshots SET node_id = (SELECT id FROM nodes WHERE id = $3) "
                "WHERE id = $1 AND node_id = $2 AND fence = $4 RETURNING id",
                "iiiI", &head->database_id, &self, node, head->record.claim.fence);
    return catalog_ok(catalog, err);
}
