/* Members that have the catalog but not each other. One of two such must go, since a lease or a
 * revocation cannot wait for ever. It is the one that reaches nobody, if there is one. */
#include "base/clock.h"
#include "base/field.h"
#include "base/log.h"
#include "base/text.h"
#include "catalog/catalog.h"
#include "cluster/internal.h"
#include "config/config.h"

#define MOST_WITNESSES 5

struct tunnel *reach_dial(struct cluster *cluster, const json_t *member, struct error *err)
{
    struct error cause;
    struct tunnel *tunnel = tunnel_dial(cluster->tunnels, field_text(member, "address"),
                                        field_text(member, "public_key"), &cause);
    if (!tunnel)
        error_set(err, SQLSTATE_CONNECTION_FAILURE, "could not reach node \"%s\": %s",
                  field_text(member, "name"), cause.message);
    return tunnel;
}

bool reach_anyone(struct cluster *cluster, const struct id *except)
{
    json_auto_t *roster = roster_get(cluster);
    size_t tried = 0;
    for (size_t i = json_array_size(roster); i-- > 0 && tried < MOST_WITNESSES;) {
        const json_t *member = json_array_get(roster, i);
        if (text_equal(field_text(member, "id"), except->text) || roster_is_self(cluster, member))
            continue;
        struct error ignored;
        struct tunnel *tunnel = reach_dial(cluster, member, &ignored);
        tunnel_close(tunnel);
        if (tunnel)
            return true;
        tried++;
    }
    return tried == 0;
}

static void expel(struct cluster *cluster, const struct id *node)
{
    struct id self = cluster_self(cluster);
    struct catalog *catalog = catalog_borrow(cluster->catalogs);
    if (catalog_run(catalog,
                    "UPDATE nodes SET is_expelled = 1 WHERE id = $1 AND is_expelled = 0 "
                    "AND EXISTS (SELECT 1 FROM nodes WHERE id = $2 AND is_expelled = 0)",
                    "ii", node, &self) > 0)
        log_warning("node expelled, since it is out of reach", "{s:s}", "node_id", node->text);
    catalog_return(catalog);
}

void reach_note(struct cluster *cluster, const struct id *node, int64_t tried_at, bool reached)
{
    int64_t timeout = cluster->config->node_timeout;
    int64_t now = clock_steady();
    pthread_mutex_lock(&cluster->mutex);
    const json_t *outage = json_object_get(cluster->outages, node->text);
    bool goes_on = outage && tried_at - field_integer(outage, "until") < timeout;
    int64_t since = goes_on ? field_integer(outage, "since") : tried_at;
    if (reached)
        json_object_del(cluster->outages, node->text);
    else
        json_object_set_new(
            cluster->outages, node->text,
            json_pack("{s:I, s:I}", "since", (json_int_t)since, "until", (json_int_t)now));
    pthread_mutex_unlock(&cluster->mutex);

    /* One failure proves nothing: this process may have been paused meanwhile. */
    if (!reached && goes_on && now - since >= timeout / 2 && cluster_is_serving(cluster, NULL) &&
        reach_anyone(cluster, node))
        expel(cluster, node);
}
