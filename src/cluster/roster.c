/* Who the members are, and the end of those that renew their lease no more.
 *
 * No two clocks are compared. A node stops serving some time after it began its last renewal, and
 * another deletes its row a longer time after it first saw that renewal. */
#include "base/clock.h"
#include "base/field.h"
#include "base/log.h"
#include "base/text.h"
#include "catalog/catalog.h"
#include "cluster/internal.h"
#include "config/config.h"

#define READINGS_PER_LEASE 10

json_t *roster_get(struct cluster *cluster)
{
    pthread_mutex_lock(&cluster->mutex);
    json_t *roster = json_deep_copy(cluster->roster);
    pthread_mutex_unlock(&cluster->mutex);
    return roster;
}

bool roster_is_self(const struct cluster *cluster, const json_t *member)
{
    return text_equal(field_text(member, "public_key"), tunnels_key(cluster->tunnels));
}

static json_t *row_with(const json_t *roster, const char *column, const char *value)
{
    size_t i;
    json_t *row;
    json_array_foreach (roster, i, row) {
        if (text_equal(field_text(row, column), value))
            return row;
    }
    return NULL;
}

/* Each row also says when its last renewal was first seen here. */
static void date_rows(json_t *rows, const json_t *earlier)
{
    int64_t now = clock_steady();
    size_t i;
    json_t *row;
    json_array_foreach (rows, i, row) {
        const json_t *before = row_with(earlier, "id", field_text(row, "id"));
        bool is_same =
            before && field_integer(before, "renewals") == field_integer(row, "renewals");
        json_object_set_new(row, "seen_at",
                            json_integer(is_same ? field_integer(before, "seen_at") : now));
    }
}

static void count_departures(struct cluster *cluster, const json_t *rows)
{
    size_t i;
    const json_t *before;
    json_array_foreach (cluster->roster, i, before)
        cluster->departures += !row_with(rows, "id", field_text(before, "id"));
}

uint64_t cluster_departures(const struct cluster *cluster)
{
    return cluster ? cluster->departures : 0;
}

json_t *roster_read(struct cluster *cluster, struct error *err)
{
    pthread_mutex_lock(&cluster->reading);
    struct catalog *catalog = catalog_borrow(cluster->catalogs);
    json_t *rows = catalog_rows(catalog, "SELECT * FROM nodes ORDER BY joined_at, id", "");
    rows = catalog_ok(catalog, err) ? json_incref(rows) : NULL;
    catalog_return(catalog);
    if (rows) {
        date_rows(rows, cluster->roster);
        count_departures(cluster, rows);
        pthread_mutex_lock(&cluster->mutex);
        json_decref(cluster->roster);
        cluster->roster = json_deep_copy(rows);
        pthread_mutex_unlock(&cluster->mutex);
    }
    pthread_mutex_unlock(&cluster->reading);
    return rows;
}

static json_t *copy_known(struct cluster *cluster, const char *column, const char *value)
{
    pthread_mutex_lock(&cluster->mutex);
    json_t *row = json_deep_copy(row_with(cluster->roster, column, value));
    pthread_mutex_unlock(&cluster->mutex);
    return row;
}

json_t *roster_find(struct cluster *cluster, const char *column, const char *value,
                    struct error *err)
{
    json_t *row = copy_known(cluster, column, value);
    if (row)
        return row;
    json_auto_t *fresh = roster_read(cluster, err);
    if (fresh && !(row = row_with(fresh, column, value)))
        error_set(err, SQLSTATE_CRASH_SHUTDOWN, "a node has left the cluster");
    return json_incref(row);
}

static void delete_if_lapsed(struct cluster *cluster, const json_t *row)
{
    if (clock_steady() - field_integer(row, "seen_at") < field_integer(row, "timeout"))
        return;
    struct catalog *catalog = catalog_borrow(cluster->catalogs);
    if (catalog_run(catalog, "DELETE FROM nodes WHERE id = $1 AND renewals = $2", "sI",
                    field_text(row, "id"), field_integer(row, "renewals")) > 0)
        log_warning("node lost", "{s:s, s:s}", "node", field_text(row, "name"), "node_id",
                    field_text(row, "id"));
    catalog_return(catalog);
}

static bool is_member(void *cluster, const char *key)
{
    json_auto_t *row = copy_known(cluster, "public_key", key);
    return row != NULL;
}

void roster_watch(void *argument)
{
    struct cluster *cluster = argument;
    do {
        struct error ignored;
        json_auto_t *roster = roster_read(cluster, &ignored);
        tunnels_cut(cluster->tunnels, is_member, cluster);
        size_t i;
        const json_t *row;
        json_array_foreach (roster, i, row)
            delete_if_lapsed(cluster, row);
    } while (cluster_pause(cluster, cluster->config->node_timeout / READINGS_PER_LEASE));
}
