/* This node's membership: joining, renewing the lease, lapsing and leaving. */
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/field.h"
#include "base/file.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/thread.h"
#include "catalog/catalog.h"
#include "cluster/internal.h"
#include "config/config.h"

#define MOST_THREADS       30000 /* one for each tunnel in use */
#define RENEWALS_PER_LEASE 10
#define LEASES_TO_JOIN     3      /* by then the rows of nodes that have died are gone */
#define LAST_WORDS         SECOND /* for streams to deliver theirs, before the node leaves */
#define LEAST_TIMEOUT      SECOND

/* The part of a lease in which its node serves. The rest is for stopping, and for clocks that run
 * at different speeds. */
#define SERVING_PART(timeout) ((timeout)*9 / 10)

static bool listen_for_peers(struct cluster *cluster, struct error *err)
{
    if (!listener_open(&cluster->listener, cluster->config->peer, err))
        return false;
    const char *host = cluster->listener.host;
    if (!text_equal(host, "0.0.0.0") && !text_equal(host, "::"))
        return true;
    error_set(err, SQLSTATE_CONFIG_FILE_ERROR, "other nodes cannot reach this one at %s", host);
    return error_hint(err, "Give --peer one address of this machine.");
}

struct cluster *cluster_open(const struct config *config, struct catalog_pool *catalogs,
                             struct error *err)
{
    if (config->node_timeout < LEAST_TIMEOUT) {
        error_set(err, SQLSTATE_CONFIG_FILE_ERROR, "node_timeout cannot be less than a second");
        return NULL;
    }
    struct cluster *cluster = memory_new(1, sizeof *cluster);
    cluster->config = config;
    if (config->node_name)
        text_write(cluster->name, sizeof cluster->name, "%s", config->node_name);
    else
        gethostname(cluster->name, sizeof cluster->name - 1);
    cluster->catalogs = catalog_pool_reserve(catalogs);
    cluster->pinning = catalogs;
    cluster->threads = pool_new(MOST_THREADS);
    cluster->outages = json_object();
    pthread_mutex_init(&cluster->reading, NULL);
    pthread_mutex_init(&cluster->mutex, NULL);
    pthread_cond_init(&cluster->changed, NULL);
    if (listen_for_peers(cluster, err) &&
        (cluster->tunnels = tunnels_new(config->node_timeout / 2, err)))
        return cluster;
    cluster_close(cluster);
    return NULL;
}

void cluster_on_lapse(struct cluster *cluster, void (*stop)(void *), void *context)
{
    if (cluster)
        buffer_add(&cluster->lapse_hooks, &(struct lapse_hook){stop, context},
                   sizeof(struct lapse_hook));
}

struct id cluster_self(struct cluster *cluster)
{
    if (!cluster)
        return (struct id){0};
    pthread_mutex_lock(&cluster->mutex);
    struct id self = cluster->self;
    pthread_mutex_unlock(&cluster->mutex);
    return self;
}

const char *cluster_name(const struct cluster *cluster)
{
    return cluster ? cluster->name : NULL;
}

int cluster_number(const struct cluster *cluster)
{
    return cluster ? cluster->number : 0;
}

bool cluster_is_serving(const struct cluster *cluster, struct error *err)
{
    if (!cluster || clock_boot() < cluster->serves_until)
        return true;
    if (err) {
        error_set(err, SQLSTATE_CANNOT_CONNECT_NOW, "this node is cut off from its cluster");
        error_hint(err, "Every acknowledged commit is safe. Connect again, to any node.");
    }
    return false;
}

struct id cluster_leader(struct cluster *cluster)
{
    if (!cluster)
        return (struct id){0};
    pthread_mutex_lock(&cluster->mutex);
    struct id leader = field_id(json_array_get(cluster->roster, 0), "id");
    pthread_mutex_unlock(&cluster->mutex);
    return leader;
}

bool cluster_is_leader(struct cluster *cluster)
{
    return cluster_is_serving(cluster, NULL) &&
           text_equal(cluster_leader(cluster).text, cluster_self(cluster).text);
}

/* A node that is stopping must not wait for a catalog that may never come back. */
static bool is_finished(const struct cluster *cluster)
{
    return cluster->is_leaving || (cluster->is_draining && !cluster->serves_until);
}

bool cluster_pause(struct cluster *cluster, int64_t duration)
{
    pthread_mutex_lock(&cluster->mutex);
    if (!is_finished(cluster))
        clock_wait(&cluster->changed, &cluster->mutex, clock_steady() + duration);
    bool goes_on = !is_finished(cluster);
    pthread_mutex_unlock(&cluster->mutex);
    return goes_on;
}

static void delete_own_rows(struct cluster *cluster, struct catalog *catalog)
{
    catalog_run(catalog, "DELETE FROM nodes WHERE public_key = $1", "s",
                tunnels_key(cluster->tunnels));
}

static const json_t *row_numbered(const json_t *roster, int number)
{
    size_t i;
    const json_t *row;
    json_array_foreach (roster, i, row) {
        if (field_integer(row, "number") == number)
            return row;
    }
    return NULL;
}

struct id cluster_find(struct cluster *cluster, int number)
{
    if (!cluster)
        return (struct id){0};
    struct error ignored;
    json_auto_t *known = roster_get(cluster);
    json_auto_t *roster =
        row_numbered(known, number) ? json_incref(known) : roster_read(cluster, &ignored);
    return field_id(row_numbered(roster, number), "id");
}

/* From a random start, so that nodes that join together seldom want the same. If there is none, the
 * catalog refuses the row. */
static int free_number(const json_t *others)
{
    uint16_t start;
    random_bytes(&start, sizeof start);
    int number = 0;
    for (int i = 0; i < CLUSTER_MOST_NODES && (!number || row_numbered(others, number)); i++)
        number = (start + i) % CLUSTER_MOST_NODES + 1;
    return number;
}

static void add_own_row(struct cluster *cluster, struct catalog *catalog, const struct id *self,
                        const json_t *others)
{
    cluster->number = free_number(others);
    catalog_run(catalog,
                "INSERT INTO nodes"
                "  (id, number, name, address, public_key, is_draining, joined_at, timeout) "
                "VALUES ($1, $2, $3, $4, $5, $6, $7, $8)",
                "iIsssbII", self, (int64_t)cluster->number, cluster->name,
                cluster->listener.address, tunnels_key(cluster->tunnels), (int)cluster->is_draining,
                clock_wall(), cluster->config->node_timeout);
}

static bool start_serving(struct cluster *cluster, const struct id *self, int64_t since,
                          struct error *err)
{
    catalog_pin_as(cluster->pinning, self);
    pthread_mutex_lock(&cluster->mutex);
    bool may = !is_finished(cluster);
    cluster->self = *self;
    if (may)
        cluster->serves_until = since + SERVING_PART(cluster->config->node_timeout);
    json_object_clear(cluster->outages);
    pthread_cond_broadcast(&cluster->changed);
    pthread_mutex_unlock(&cluster->mutex);
    return may || error_set(err, SQLSTATE_CANNOT_CONNECT_NOW, "the server is shutting down");
}

/* Only while nothing relies on an earlier membership. */
static bool try_to_join(struct cluster *cluster, struct error *err)
{
    struct id self = id_new();
    struct catalog *catalog = catalog_borrow(cluster->catalogs);
    delete_own_rows(cluster, catalog);
    json_auto_t *others = catalog_ok(catalog, err) ? roster_read(cluster, err) : NULL;
    bool ok = others != NULL;
    if (ok && !reach_anyone(cluster, &self)) {
        error_set(err, SQLSTATE_CONNECTION_FAILURE, "could not reach any other node");
        ok = error_hint(err, "The --peer address of each node must be open to the others.");
    }
    int64_t began = clock_boot();
    if (ok)
        add_own_row(cluster, catalog, &self, others);
    ok = ok && catalog_ok(catalog, err);
    catalog_return(catalog);
    json_auto_t *all = ok ? roster_read(cluster, err) : NULL;
    if (!all || !start_serving(cluster, &self, began, err))
        return false;
    log_info("joined the cluster", "{s:s, s:s, s:I}", "node_id", self.text, "peer",
             cluster->listener.address, "nodes", (json_int_t)json_array_size(all));
    return true;
}

/* Returns false if the catalog did not answer. */
static bool renew(struct cluster *cluster)
{
    struct id self = cluster_self(cluster);
    int64_t began = clock_boot();
    struct catalog *catalog = catalog_borrow(cluster->catalogs);
    bool is_member = catalog_row(catalog,
                                 "UPDATE nodes SET renewals = renewals + 1, is_draining = $2 "
                                 "WHERE id = $1 AND is_expelled = 0 RETURNING id",
                                 "ib", &self, (int)cluster->is_draining);
    struct error ignored;
    bool answered = catalog_ok(catalog, &ignored);
    catalog_return(catalog);

    pthread_mutex_lock(&cluster->mutex);
    if (answered && cluster_is_serving(cluster, NULL) && id_equal(&self, &cluster->self)) {
        cluster->serves_until = is_member ? began + SERVING_PART(cluster->config->node_timeout) : 0;
        if (!is_member)
            pthread_cond_broadcast(&cluster->changed);
    }
    pthread_mutex_unlock(&cluster->mutex);
    return answered;
}

static void keep_renewing(void *argument)
{
    struct cluster *cluster = argument;
    int64_t period = cluster->config->node_timeout / RENEWALS_PER_LEASE;
    while (cluster_pause(cluster, !cluster->serves_until || renew(cluster) ? period : RETRY_PAUSE))
        continue;
}

/* Returns false if the node is leaving instead. */
static bool await_lapse(struct cluster *cluster)
{
    pthread_mutex_lock(&cluster->mutex);
    while (!cluster->is_leaving && cluster_is_serving(cluster, NULL))
        clock_wait(&cluster->changed, &cluster->mutex,
                   clock_steady() + cluster->serves_until - clock_boot());
    cluster->serves_until = 0;
    pthread_mutex_unlock(&cluster->mutex);
    return !cluster->is_leaving;
}

/* A thread of its own, since a renewal may hang. */
static void guard_lease(void *argument)
{
    struct cluster *cluster = argument;
    while (await_lapse(cluster)) {
        log_warning("lease lapsed", "{s:s}", "node_id", cluster_self(cluster).text);
        tunnels_cut(cluster->tunnels, NULL, NULL);
        const struct lapse_hook *hooks = (struct lapse_hook *)cluster->lapse_hooks.data;
        for (size_t i = 0; i < cluster->lapse_hooks.length / sizeof *hooks; i++)
            hooks[i].stop(hooks[i].context);
        struct error err;
        for (bool told = false; is_finished(cluster) || !try_to_join(cluster, &err); told = true) {
            if (!told && !is_finished(cluster))
                log_error("could not join the cluster again yet", &err, "{}");
            if (!cluster_pause(cluster, cluster->config->node_timeout / RENEWALS_PER_LEASE))
                return;
        }
    }
}

bool cluster_join(struct cluster *cluster, struct error *err)
{
    if (!cluster)
        return true;
    pool_run(cluster->threads, visits_accept, cluster);
    pool_run(cluster->threads, roster_watch, cluster);
    int64_t deadline = clock_steady() + LEASES_TO_JOIN * cluster->config->node_timeout;
    while (!try_to_join(cluster, err)) {
        if (clock_steady() >= deadline)
            return false;
        cluster_pause(cluster, cluster->config->node_timeout / RENEWALS_PER_LEASE);
    }
    pool_run(cluster->threads, keep_renewing, cluster);
    pool_run(cluster->threads, guard_lease, cluster);
    return true;
}

void cluster_drain(struct cluster *cluster)
{
    if (!cluster)
        return;
    pthread_mutex_lock(&cluster->mutex);
    cluster->is_draining = true;
    pthread_cond_broadcast(&cluster->changed);
    pthread_mutex_unlock(&cluster->mutex);
}

void cluster_leave(struct cluster *cluster)
{
    if (!cluster || cluster->is_leaving)
        return;
    int64_t deadline = clock_steady() + LAST_WORDS;
    while (cluster->hosted > 0 && clock_steady() < deadline)
        cluster_pause(cluster, MILLISECOND);

    pthread_mutex_lock(&cluster->mutex);
    cluster->is_leaving = true;
    cluster->serves_until = 0;
    pthread_cond_broadcast(&cluster->changed);
    pthread_mutex_unlock(&cluster->mutex);

    shutdown(cluster->listener.fd, SHUT_RDWR);
    if (cluster->tunnels)
        tunnels_cut(cluster->tunnels, NULL, NULL);
    pool_free(cluster->threads);
    if (id_is_set(&cluster->self)) {
        struct catalog *catalog = catalog_borrow(cluster->catalogs);
        delete_own_rows(cluster, catalog);
        catalog_return(catalog);
    }
}

bool cluster_run(struct cluster *cluster, void (*job)(void *), void *argument)
{
    pthread_mutex_lock(&cluster->mutex);
    bool runs = !cluster->is_leaving;
    if (runs)
        pool_run(cluster->threads, job, argument);
    pthread_mutex_unlock(&cluster->mutex);
    return runs;
}

void cluster_close(struct cluster *cluster)
{
    if (!cluster)
        return;
    cluster_leave(cluster);
    tunnels_free(cluster->tunnels);
    catalog_pool_close(cluster->catalogs);
    file_close(&cluster->listener.fd);
    json_decref(cluster->outages);
    json_decref(cluster->roster);
    buffer_free(&cluster->lapse_hooks);
    buffer_free(&cluster->services);
    free(cluster);
}
