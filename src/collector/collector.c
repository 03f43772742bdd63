/* When to collect, and in which steps. */
#include "collector/collector.h"

#include <pthread.h>
#include <sys/statvfs.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/field.h"
#include "base/log.h"
#include "base/memory.h"
#include "collector/history.h"
#include "collector/sweep.h"
#include "collector/tidying.h"
#include "config/config.h"

/* A pause is at least this many times as long as the collection before it. */
#define REST_FACTOR 20

/* Tidying takes a checkpoint, which history then keeps. So a database that has history is tidied
 * only in every so many collections. */
#define TIDYING_ROUNDS 10

#define LEAST_ROOM (16 * MIB) /* on a disk that is not nearly full */

/* Moments are saved some time after the instant that they carry. */
#define SAVING_DELAY MINUTE

struct collector {
    struct grounds grounds;
    struct marks *marks;
    pthread_mutex_t mutex; /* held during a collection */
    uint64_t rounds;
    int64_t thinned_at; /* wall time */
    int64_t ended_at;
    int64_t duration;
};

void collector_save_history(struct collector *collector)
{
    struct error err;
    if (!history_update_moved(collector->grounds.heads, collector->grounds.catalogs, &err))
        log_error("could not save automatic snapshots", &err, "{}");
}

void collector_close(struct collector *collector)
{
    if (collector)
        marks_free(collector->marks);
    free(collector);
}

static bool is_nearly_full(const struct grounds *grounds)
{
    struct statvfs disk;
    return fstatvfs(grounds->folder_fd, &disk) == 0 && disk.f_blocks > 0 &&
           disk.f_bavail * disk.f_frsize < LEAST_ROOM;
}

/* What fills a disk may be the blocks of a failed load, which its writer still has. The catalog
 * may then refuse changes until the sweep has made room. */
static bool save_past(void *context, struct visit *visit, struct error *err)
{
    const struct grounds *grounds = context;
    if (field_flag(visit->request->body, "urgent"))
        tidying_recall_writers(grounds);
    return history_update_moved(grounds->heads, grounds->catalogs, err);
}

static bool move_readers(void *grounds, struct visit *visit, struct error *err UNUSED)
{
    tidying_move_readers(grounds, field_flag(visit->request->body, "urgent"));
    return true;
}

static bool run_everywhere(struct collector *collector, const char *verb, cluster_server *step,
                           bool urgent, struct error *err)
{
    json_auto_t *request = json_pack("{s:b}", "urgent", urgent);
    json_auto_t *answers = cluster_run_everywhere(collector->grounds.cluster, verb, step,
                                                  &collector->grounds, request, err);
    return answers != NULL;
}

static bool forget_past(struct collector *collector, bool urgent, struct error *err)
{
    const struct grounds *grounds = &collector->grounds;
    int64_t now = clock_wall();
    bool ok = run_everywhere(collector, "save_past", save_past, urgent, err) &&
              history_expire(grounds->catalogs, err) &&
              history_thin(grounds->catalogs, collector->thinned_at - SAVING_DELAY, err);
    if (ok)
        collector->thinned_at = now;
    return ok;
}

static bool collect(struct collector *collector, bool urgent, uint64_t *freed, struct error *err)
{
    return (forget_past(collector, urgent, err) || error_is(err, SQLSTATE_DISK_FULL)) &&
           run_everywhere(collector, "move_readers", move_readers, urgent, err) &&
           sweep(&collector->grounds, collector->marks, freed, err);
}

static void collect_in_background(struct collector *collector, bool nearly_full)
{
    uint64_t freed = 0;
    struct error err;
    tidying_ask_writers(&collector->grounds, ++collector->rounds % TIDYING_ROUNDS == 0);
    bool ok = !cluster_is_leader(collector->grounds.cluster) ||
              collect(collector, nearly_full, &freed, &err);
    if (!ok && !error_is(&err, SQLSTATE_OBJECT_IN_USE))
        log_error("could not collect garbage", &err, "{}");
    if (freed > 0)
        log_info("collected garbage", "{s:I}", "bytes", (json_int_t)freed);
}

void collector_tick(struct collector *collector)
{
    marks_expire(collector->marks);
    pthread_mutex_lock(&collector->mutex);
    bool nearly_full = is_nearly_full(&collector->grounds);
    int64_t pause = MAX(collector->grounds.config->gc_interval, REST_FACTOR * collector->duration);
    int64_t start = clock_steady();
    if (start - collector->ended_at >= (nearly_full ? MAX(SECOND, collector->duration) : pause)) {
        collect_in_background(collector, nearly_full);
        collector->ended_at = clock_steady();
        collector->duration = collector->ended_at - start;
    }
    pthread_mutex_unlock(&collector->mutex);
}

static bool run_here(struct collector *collector, struct collection *outcome, struct error *err)
{
    const struct grounds *grounds = &collector->grounds;
    *outcome = (struct collection){0};
    pthread_mutex_lock(&collector->mutex);
    bool ok = !is_nearly_full(grounds) || collect(collector, true, &outcome->freed_bytes, err);
    if (ok) {
        outcome->busy_databases = tidying_ask_all(grounds);
        ok = collect(collector, true, &outcome->freed_bytes, err);
    }
    pthread_mutex_unlock(&collector->mutex);
    return ok;
}

static bool run_for_other_node(void *collector, struct visit *visit, struct error *err)
{
    struct collection outcome;
    bool ok = run_here(collector, &outcome, err);
    visit->reply = message_pack("{s:I, s:I}", "freed_bytes", (json_int_t)outcome.freed_bytes,
                                "busy_databases", (json_int_t)outcome.busy_databases);
    return ok;
}

static bool run_at_leader(struct cluster *cluster, struct collection *outcome, struct error *err)
{
    struct id leader = cluster_leader(cluster);
    struct message reply = MESSAGE_EMPTY;
    bool ok = cluster_call(cluster, &leader, "collect", MESSAGE_EMPTY, CLUSTER_WHILE_SERVING,
                           &reply, err);
    *outcome = (struct collection){(uint64_t)field_integer(reply.body, "freed_bytes"),
                                   (size_t)field_integer(reply.body, "busy_databases")};
    message_clear(&reply);
    return ok;
}

/* A call that finds the leader gone has also learnt who leads now. */
bool collector_run(struct collector *collector, struct collection *outcome, struct error *err)
{
    struct cluster *cluster = collector->grounds.cluster;
    while (!cluster_is_leader(cluster)) {
        bool ok = run_at_leader(cluster, outcome, err);
        if (ok || !error_is(err, SQLSTATE_CRASH_SHUTDOWN))
            return ok;
    }
    return run_here(collector, outcome, err);
}

struct collector *collector_new(const struct grounds *grounds)
{
    struct collector *collector = memory_new(1, sizeof *collector);
    collector->grounds = *grounds;
    collector->ended_at = clock_steady();
    pthread_mutex_init(&collector->mutex, NULL);
    collector->marks = marks_new(&collector->grounds);
    history_serve(grounds->heads, grounds->catalogs);
    cluster_serve(grounds->cluster, "save_past", save_past, &collector->grounds);
    cluster_serve(grounds->cluster, "move_readers", move_readers, &collector->grounds);
    cluster_serve(grounds->cluster, "collect", run_for_other_node, collector);
    return collector;
}
