/* Finding a session's duckling in a cluster, through the catalog's tables `places` and `hints`.
 *
 * Whichever node takes a connection chooses for it, under a lock on that flock alone. The rows are
 * only advice: a host confirms its own, and corrects them (claims.c). */
#include "base/error.h"
#include "base/field.h"
#include "base/text.h"
#include "catalog/catalog.h"
#include "cluster/cluster.h"
#include "flock/internal.h"

extern const char embedded_places_1_sql[];

struct placing {
    struct catalog *catalog;
    struct id self;
    struct flock_name flock;
    bool read_scaling;
    const char *hint; /* or NULL */
    size_t size;
};

struct catalog_pool *placements_open(struct catalog_pool *catalogs, struct error *err)
{
    static const char *const migrations[] = {embedded_places_1_sql, NULL};
    static const struct catalog_schema schema = {"places", migrations};
    return catalog_pool_connect_aside(catalogs, &schema, err);
}

static struct berth berth_at(const json_t *node, size_t slot)
{
    return (struct berth){.node = field_id(node, "id"), .slot = slot};
}

/* The writer's place or the hint's, if there is one to go back to. A replica beyond a flock that
 * has been made smaller keeps its hints until it is idle. */
static bool find_standing(const struct placing *placing, struct berth *berth)
{
    const json_t *row = NULL;
    if (placing->hint)
        row = catalog_row(placing->catalog,
                          "SELECT nodes.id, slot FROM hints JOIN places USING (flock, slot) "
                          "JOIN nodes ON nodes.id = node_id "
                          "WHERE flock = $1 AND (is_draining = 0 OR nodes.id = $2) AND hint = $3"
                          "  AND (slot < $4 OR seats > 0)",
                          "sisI", placing->flock.text, &placing->self, placing->hint,
                          (int64_t)placing->size);
    else if (!placing->read_scaling)
        row = catalog_row(placing->catalog,
                          "SELECT nodes.id, slot FROM places JOIN nodes ON nodes.id = node_id "
                          "WHERE flock = $1 AND (is_draining = 0 OR nodes.id = $2)",
                          "si", placing->flock.text, &placing->self);
    *berth = berth_at(row, (size_t)field_integer(row, "slot"));
    return row != NULL;
}

/* Those that take new ducklings. Counting what they have reads every place, so that is left out
 * unless `by_load`. */
static const json_t *read_nodes(const struct placing *placing, bool by_load)
{
    return catalog_rows(
        placing->catalog,
        "SELECT id FROM nodes WHERE is_draining + is_expelled = 0 OR id = $1 "
        "ORDER BY CASE WHEN $2 = 1 THEN"
        "  (SELECT count(*) FROM places WHERE node_id = nodes.id) END, id <> $1, id",
        "ib", &placing->self, by_load);
}

static size_t index_of(const json_t *nodes, const char *id)
{
    size_t i = 0;
    while (i < json_array_size(nodes) &&
           !text_equal(field_text(json_array_get(nodes, i), "id"), id))
        i++;
    return i;
}

/* A place on none of the `nodes` counts as free. Returns whether the duckling runs there already.
 */
static bool choose(const struct placing *placing, const json_t *rows, const json_t *nodes,
                   struct berth *berth)
{
    struct place places[FLOCK_MOST_SLOTS] = {0};
    size_t i;
    const json_t *row;
    json_array_foreach (rows, i, row) {
        size_t node = index_of(nodes, field_text(row, "node_id"));
        size_t expected = (size_t)field_integer(row, "expected");
        if (node < json_array_size(nodes))
            places[field_integer(row, "slot")] =
                (struct place){true, node, (size_t)field_integer(row, "seats") + expected,
                               (size_t)field_integer(row, "users") + expected};
    }
    struct choice_of_place choice =
        policy_choose(places, placing->size, MAX(json_array_size(nodes), 1));
    *berth = berth_at(json_array_get(nodes, choice.node), choice.slot);
    return places[choice.slot].runs && places[choice.slot].node == choice.node;
}

/* Returns whether a duckling was taken from another node for it. */
static bool place_new_user(const struct placing *placing, const json_t *nodes, struct berth *berth)
{
    bool has_moved = false;
    struct catalog *catalog = placing->catalog;
    const char *flock = placing->flock.text;
    const json_t *rows = catalog_rows(catalog,
                                      "SELECT slot, node_id, seats, users, " STILL_EXPECTED
                                      " AS expected FROM places WHERE flock = $1 AND slot < $2",
                                      "sI", flock, (int64_t)placing->size);
    if (!choose(placing, rows, nodes, berth)) {
        choose(placing, rows, read_nodes(placing, true), berth);
        has_moved =
            catalog_run(catalog,
                        "DELETE FROM places WHERE flock = $1 AND slot = $2 AND node_id <> $3",
                        "sIi", flock, (int64_t)berth->slot, &berth->node) > 0;
    }
    berth->is_expected = true;
    catalog_queue(catalog,
                  "INSERT INTO places (flock, slot, node_id, expected, expected_at) "
                  "VALUES ($1, $2, $3, 1, " CATALOG_SECONDS ") ON CONFLICT (flock, slot) "
                  "DO UPDATE SET expected = " STILL_EXPECTED " + 1, expected_at = " CATALOG_SECONDS,
                  "sIi", flock, (int64_t)berth->slot, &berth->node);
    if (placing->hint)
        catalog_queue(catalog,
                      "INSERT INTO hints VALUES ($1, $2, $3) "
                      "ON CONFLICT (flock, hint) DO UPDATE SET slot = $3",
                      "ssI", flock, placing->hint, (int64_t)berth->slot);
    return has_moved;
}

/* On connections of its own, so that a crowd at one flock's lock holds up no commit. */
static bool place(struct flocks *flocks, const struct placing *placing, struct berth *berth,
                  struct error *err)
{
    const json_t *nodes = read_nodes(placing, false);
    if (!catalog_ok(placing->catalog, err))
        return false;
    struct placing locked = *placing;
    locked.catalog = catalog_borrow(flocks->placements);
    catalog_begin_casual(locked.catalog, placing->flock.text);
    bool has_moved = !find_standing(&locked, berth) && place_new_user(&locked, nodes, berth);
    bool ok = catalog_commit(locked.catalog, err);
    catalog_return(locked.catalog);
    if (ok && has_moved)
        flocks_request_review(flocks);
    return ok;
}

bool flocks_locate(struct flocks *flocks, const struct seat_request *request, struct berth *berth,
                   struct error *err)
{
    bool read_scaling = request->scope.read_scaling;
    struct flock_plan plan = {.ducklings = 1};
    if (read_scaling && !flocks->planner(flocks->context, &request->scope, &plan, err))
        return false;
    struct placing placing = {.catalog = catalog_borrow(flocks->catalogs),
                              .self = cluster_self(flocks->cluster),
                              .flock = flock_name_of(&request->scope),
                              .read_scaling = read_scaling,
                              .hint = read_scaling ? request->hint : NULL,
                              .size = plan.ducklings};
    bool ok = find_standing(&placing, berth) || place(flocks, &placing, berth, err);
    catalog_return(placing.catalog);

    /* Most likely the chosen node has just left, and another try will do. */
    if (!ok)
        text_write(err->sqlstate, sizeof err->sqlstate, SQLSTATE_CANNOT_CONNECT_NOW);
    return ok;
}
