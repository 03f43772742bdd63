/* Nothing that is in use is missed, because:
 *
 * 1. New data goes from a hold to a head of the same node, and from there to a row, and the next
 *    place has it before the last lets go. The places are read in that order.
 * 2. Any other way from one place to another is by a pin, and every pin that exists at any time
 *    during the marking counts.
 * 3. Nothing goes from one node to another but by a row. */
#include "collector/marks.h"

#include <pthread.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/field.h"
#include "base/memory.h"
#include "store/snapshot_json.h"

#define LONGEST_WATCH (5 * MINUTE)

struct marks {
    const struct grounds *grounds;
    pthread_mutex_t mutex;
    struct id sweep; /* that pins are being watched for, or none */
    int64_t began_at;
    struct buffer pins;
};

static void stop_watching(struct marks *marks)
{
    catalog_watch_pins(marks->grounds->catalogs, NULL);
    buffer_free(&marks->pins);
    marks->sweep = (struct id){0};
}

static void add_snapshots(json_t *list, const struct buffer *snapshots)
{
    for (size_t i = 0; i < snapshots->length / sizeof(struct snapshot); i++)
        json_array_append_new(list, snapshot_to_json((struct snapshot *)snapshots->data + i));
}

static void add_holding(void *report, const struct holding *holding)
{
    json_array_append_new(json_object_get(report, "snapshots"),
                          snapshot_to_json(&holding->snapshot));
    for (size_t i = 0; i < holding->pending_count; i++)
        json_array_append_new(json_object_get(report, "pending"),
                              json_pack("{s:s, s:i}", "id", holding->pending[i].id.text,
                                        "first_slot", (int)holding->pending[i].first_slot));
}

/* The first step on each node. It ends any other sweep's watch, and so fails that sweep. */
static bool begin(void *context, struct visit *visit, struct error *err UNUSED)
{
    struct marks *marks = context;
    pthread_mutex_lock(&marks->mutex);
    stop_watching(marks);
    marks->sweep = field_id(visit->request->body, "sweep");
    marks->began_at = clock_steady();
    catalog_watch_pins(marks->grounds->catalogs, &marks->pins);
    pthread_mutex_unlock(&marks->mutex);

    struct buffer moments = {0};
    visit->reply = message_pack("{s:[], s:[]}", "snapshots", "pending");
    holds_visit(marks->grounds->holds, add_holding, visit->reply.body);
    heads_list_snapshots(marks->grounds->heads, &moments);
    add_snapshots(json_object_get(visit->reply.body, "snapshots"), &moments);
    buffer_free(&moments);
    return true;
}

static bool report_change(struct error *err)
{
    return error_set(err, SQLSTATE_OBJECT_IN_USE,
                     "could not collect garbage: the cluster's nodes changed meanwhile");
}

/* The last step. */
static bool end(void *context, struct visit *visit, struct error *err)
{
    struct marks *marks = context;
    struct id sweep = field_id(visit->request->body, "sweep");
    pthread_mutex_lock(&marks->mutex);
    bool has_watched = id_equal(&sweep, &marks->sweep);
    if (has_watched) {
        catalog_watch_pins(marks->grounds->catalogs, NULL);
        visit->reply = message_pack("{s:[]}", "snapshots");
        add_snapshots(json_object_get(visit->reply.body, "snapshots"), &marks->pins);
        stop_watching(marks);
    }
    pthread_mutex_unlock(&marks->mutex);
    return has_watched || report_change(err);
}

struct marks *marks_new(const struct grounds *grounds)
{
    struct marks *marks = memory_new(1, sizeof *marks);
    marks->grounds = grounds;
    pthread_mutex_init(&marks->mutex, NULL);
    cluster_serve(grounds->cluster, "begin_marks", begin, marks);
    cluster_serve(grounds->cluster, "end_marks", end, marks);
    return marks;
}

void marks_free(struct marks *marks)
{
    if (marks)
        stop_watching(marks);
    free(marks);
}

void marks_expire(struct marks *marks)
{
    pthread_mutex_lock(&marks->mutex);
    if (id_is_set(&marks->sweep) && clock_steady() - marks->began_at > LONGEST_WATCH)
        stop_watching(marks);
    pthread_mutex_unlock(&marks->mutex);
}

static void mark_reports(struct footprint *needed, json_t *reports)
{
    const char *node;
    const json_t *report;
    json_object_foreach (reports, node, report) {
        size_t i;
        const json_t *item;
        json_array_foreach (json_object_get(report, "snapshots"), i, item)
            footprint_add_row(needed, item);
        json_array_foreach (json_object_get(report, "pending"), i, item)
            footprint_add_pending(needed, &(struct pending){.id = field_id(item, "id"),
                                                            .first_slot = (uint32_t)field_integer(
                                                                item, "first_slot")});
    }
}

bool marks_gather(struct marks *marks, struct catalog *catalog, struct footprint *needed,
                  struct error *err)
{
    struct cluster *cluster = marks->grounds->cluster;
    json_auto_t *request = json_pack("{s:s}", "sweep", id_new().text);
    json_auto_t *kept = cluster_run_everywhere(cluster, "begin_marks", begin, marks, request, err);
    if (!kept)
        return false;
    /* One statement, so that the members are those of the instant at which the rows are read. */
    const json_t *rows =
        catalog_rows(catalog,
                     "SELECT map_id, wal_id, checkpoint_wal_id, NULL AS member FROM snapshots "
                     "UNION SELECT NULL, NULL, NULL, id FROM nodes",
                     "");
    json_auto_t *pinned = cluster_run_everywhere(cluster, "end_marks", end, marks, request, err);
    if (!pinned || !catalog_ok(catalog, err))
        return false;

    size_t i;
    const json_t *row;
    json_array_foreach (rows, i, row) {
        const char *member = field_text(row, "member");
        if (member && !(json_object_get(kept, member) && json_object_get(pinned, member)))
            return report_change(err);
        footprint_add_row(needed, row);
    }
    mark_reports(needed, kept);
    mark_reports(needed, pinned);
    return footprint_check(needed, err);
}
