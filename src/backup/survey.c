#include "backup/survey.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/field.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/memory.h"
#include "base/text.h"
#include "collector/footprint.h"
#include "depot/depot.h"
#include "store/format.h"
#include "store/segments.h"
#include "store/snapshot_json.h"
#include "store/wal.h"

/* What has been learned of a map, a segment or a WAL object. */
struct finding {
    struct id id;
    enum object_kind kind;
    bool is_new;          /* to the survey */
    char *problem;        /* the first; for a segment or a WAL it may leave some snapshots whole */
    struct slots read;    /* of a segment */
    struct slots damaged; /* of a segment */
    uint64_t whole;       /* of a WAL: how far its frames are valid */
    uint64_t taken;       /* of a WAL: how much is counted and copied */
    bool is_copied;
    struct copy *copy; /* of a cluster's segment */
    UT_hash_handle hh;
};

struct walk {
    const struct survey_plan *plan;
    struct depot *depot; /* NULL for a folder */
    struct footprint *all;
    struct segments *segments;
    struct finding *findings;
    char *block;
    uint64_t done, total, read_bytes;
    json_t *damage; /* by database and problem */
    bool failed;    /* to write the target, or to reach a cluster */
    struct error *err;
};

static struct finding *finding_for(struct walk *walk, const struct id *id)
{
    struct finding *finding;
    HASH_FIND(hh, walk->findings, id, sizeof *id, finding);
    bool is_new = !finding;
    if (is_new) {
        finding = memory_new(1, sizeof *finding);
        finding->id = *id;
        HASH_ADD(hh, walk->findings, id, sizeof finding->id, finding);
    }
    finding->is_new = is_new;
    return finding;
}

static void note_problem(struct finding *finding, const char *problem)
{
    if (!finding->problem)
        finding->problem = text_copy(problem);
}

static void advance(struct walk *walk, uint64_t bytes, bool was_read)
{
    walk->done += bytes;
    walk->read_bytes += was_read ? bytes : 0;
    if (walk->plan->progress)
        walk->plan->progress(MIN(walk->done, walk->total), walk->total);
}

static void copy(struct walk *walk, struct finding *finding, uint64_t offset, uint64_t length)
{
    const struct survey_plan *plan = walk->plan;
    if (!plan->target || walk->failed)
        return;
    finding->is_copied = true;
    walk->failed = !objects_copy(plan->objects, plan->target, finding->kind, &finding->id, offset,
                                 length, walk->err);
}

static bool read_block(struct walk *walk, const struct place *place, struct error *err)
{
    return segments_read(walk->segments, place, 0, walk->block, BLOCK_SIZE, err) &&
           (format_block_is_intact(walk->block, BLOCK_SIZE) ||
            error_set(err, SQLSTATE_DATA_CORRUPTED,
                      "segment \"%s\" is damaged: the block in slot %u has a wrong checksum",
                      place->segment.text, place->slot));
}

static void visit_slot(struct walk *walk, struct finding *segment, uint32_t slot)
{
    const struct footprint *skipped = walk->plan->skipped;
    const struct slots *known = skipped ? footprint_find(skipped, &segment->id) : NULL;
    bool is_known = known && slots_have(known, slot);
    slots_add(&segment->read, slot);
    advance(walk, BLOCK_SIZE, !is_known);
    if (is_known)
        return;

    struct error err;
    if (!read_block(walk, &(struct place){segment->id, slot}, &err)) {
        slots_add(&segment->damaged, slot);
        note_problem(segment, err.message);
        return;
    }
    if (!known && !segment->is_copied)
        copy(walk, segment, 0, SEGMENT_HEADER_SIZE);
    copy(walk, segment, slot_offset(slot), BLOCK_SIZE);
}

static void visit_blocks(struct walk *walk, struct finding *finding, const struct map *map)
{
    for (size_t i = 0; i < HEADER_COUNT; i++) {
        if (!format_block_is_intact(map_headers(map) + i * HEADER_SIZE, HEADER_SIZE))
            note_problem(finding, "a header of the database has a wrong checksum");
    }
    for (size_t i = 0; i < map_run_count(map) && !walk->failed; i++) {
        const struct run *run = map_run(map, i);
        struct finding *segment = finding_for(walk, map_segment(map, run->segment));
        segment->kind = OBJECT_SEGMENT;
        for (uint32_t slot = run->slot; slot < run->slot + run->count && !walk->failed; slot++) {
            if (!slots_have(&segment->read, slot))
                visit_slot(walk, segment, slot);
            if (slots_have(&segment->damaged, slot))
                note_problem(finding, segment->problem);
        }
    }
}

/* These two return the problem, or NULL. */

static const char *visit_map(struct walk *walk, const struct id *id)
{
    struct finding *finding = id_is_set(id) ? finding_for(walk, id) : NULL;
    if (!finding || !finding->is_new)
        return finding ? finding->problem : NULL;

    struct error err;
    struct catalog *catalog = catalog_borrow(walk->plan->catalogs);
    struct map *map = record_load_map(catalog, id, NULL, &err);
    catalog_return(catalog);
    if (map)
        visit_blocks(walk, finding, map);
    else
        note_problem(finding, err.message);
    map_free(map);
    return finding->problem;
}

static void scan_wal(struct walk *walk, struct finding *finding)
{
    struct error err;
    struct wal_prefix end = {finding->id, FORMAT_SIZE};
    int fd = objects_read(walk->plan->objects, OBJECT_WAL, &finding->id, &err);
    if (fd >= 0 && wal_find_end(fd, &end, &err)) {
        finding->whole = end.length;
        error_set(&err, SQLSTATE_DATA_CORRUPTED,
                  "WAL object \"%s\" is damaged: the frame at byte %" PRIu64
                  " is missing or invalid",
                  finding->id.text, end.length);
    }
    note_problem(finding, err.message); /* for a snapshot that needs more than is whole */
    file_close(&fd);
}

/* What a cluster lacks is damage, but a cluster that does not answer has none to show. */
static bool check_fetch(struct walk *walk, bool ok, const struct error *err)
{
    if (!ok && !error_is(err, SQLSTATE_DATA_CORRUPTED) && !walk->failed) {
        walk->failed = true;
        *walk->err = *err;
    }
    return ok;
}

/* Returns the copy, for the caller to release. Scanning it finds what is missing. */
static struct copy *fetch_wal(struct walk *walk, const struct id *id)
{
    if (!walk->depot || walk->failed)
        return NULL;
    struct error err;
    struct copy *wal = cache_retain(depot_cache(walk->plan->objects), OBJECT_WAL, id);
    check_fetch(walk, depot_fetch_wal(walk->depot, wal, footprint_wal_length(walk->all, id), &err),
                &err);
    return wal;
}

static const char *visit_wal(struct walk *walk, const struct wal_prefix *wal)
{
    if (!id_is_set(&wal->object))
        return NULL;
    const struct footprint *skipped = walk->plan->skipped;
    uint64_t known = skipped ? footprint_wal_length(skipped, &wal->object) : 0;
    struct finding *finding = finding_for(walk, &wal->object);
    finding->kind = OBJECT_WAL;
    if (wal->length <= MAX(known, finding->taken))
        return NULL;
    struct copy *fetched = fetch_wal(walk, &wal->object);
    if (!finding->problem)
        scan_wal(walk, finding);
    bool is_whole = wal->length <= finding->whole;
    if (is_whole) {
        copy(walk, finding, finding->taken, wal->length - finding->taken);
        advance(walk, wal->length - finding->taken, true);
        finding->taken = wal->length;
    }
    copy_release(fetched);
    return is_whole ? NULL : finding->problem;
}

static json_t *describe_snapshot(const json_t *row)
{
    const char *kind = field_text_or(row, "kind", "");
    if (text_equal(kind, SNAPSHOT_HEAD))
        return json_string("the current state");
    if (field_text(row, "share"))
        return json_sprintf("share \"%s\"", field_text(row, "share"));
    if (field_text(row, "name"))
        return json_sprintf("snapshot \"%s\"", field_text(row, "name"));
    return json_sprintf("snapshot %s of %s", field_text_or(row, "id", ""),
                        clock_format(field_integer(row, "created_at")).text);
}

static void report(struct walk *walk, const json_t *row, const char *problem)
{
    if (!problem)
        return;
    char *key = text_format("%s %s", field_text_or(row, "database_id", ""), problem);
    if (!json_object_get(walk->damage, key))
        json_object_set_new_nocheck(walk->damage, key,
                                    json_pack("{s:O, s:O, s:O, s:s, s:[]}", "organization",
                                              json_object_get(row, "organization"), "owner",
                                              json_object_get(row, "owner"), "database",
                                              json_object_get(row, "database"), "problem", problem,
                                              "snapshots"));
    json_array_append_new(json_object_get(json_object_get(walk->damage, key), "snapshots"),
                          describe_snapshot(row));
    free(key);
}

static json_t *list_snapshots(struct catalog *catalog)
{
    return catalog_rows(
        catalog,
        "SELECT snapshots.*, databases.name AS database, accounts.name AS owner,"
        "  organizations.name AS organization, shares.name AS share "
        "FROM snapshots "
        "LEFT JOIN databases ON databases.id = snapshots.database_id "
        "LEFT JOIN accounts ON accounts.id = databases.owner_id "
        "LEFT JOIN organizations ON organizations.id = accounts.organization_id "
        "LEFT JOIN shares ON snapshots.id IN (shares.id, shares.source_id) "
        "ORDER BY organization, owner, database, kind <> 'head', snapshots.created_at DESC",
        "");
}

struct footprint *survey_footprint(struct catalog_pool *catalogs, uint64_t *bytes,
                                   struct error *err)
{
    struct footprint *footprint = footprint_new(catalogs);
    struct catalog *catalog = catalog_borrow(catalogs);
    const json_t *rows = catalog_rows(catalog, "SELECT * FROM snapshots", "");
    uint64_t sum = 0;
    size_t i;
    const json_t *row;
    json_array_foreach (rows, i, row)
        sum += footprint_add_row(footprint, row);
    if (bytes)
        *bytes = sum;
    bool ok = catalog_ok(catalog, err);
    catalog_return(catalog);
    if (ok)
        return footprint;
    footprint_free(footprint);
    return NULL;
}

static json_t *visit_snapshots(struct walk *walk, const json_t *rows)
{
    json_int_t databases = 0;
    for (size_t i = 0; i < json_array_size(rows) && !walk->failed; i++) {
        const json_t *row = json_array_get(rows, i);
        struct snapshot snapshot = snapshot_from_json(row);
        databases += text_equal(field_text(row, "kind"), SNAPSHOT_HEAD);
        report(walk, row, visit_map(walk, &snapshot.map));
        for (size_t name = 0; name < WAL_NAMES; name++)
            report(walk, row, visit_wal(walk, &snapshot.wals[name]));
    }
    for (struct finding *each = walk->findings; each && !walk->failed; each = each->hh.next) {
        if (each->is_copied)
            walk->failed = !objects_sync(walk->plan->target, each->kind, &each->id, walk->err);
    }
    if (walk->failed)
        return NULL;

    json_t *damage = json_array();
    for (void *at = json_object_iter(walk->damage); at;
         at = json_object_iter_next(walk->damage, at))
        json_array_append(damage, json_object_iter_value(at));
    return json_pack("{s:I, s:I, s:I, s:I, s:o}", "databases", databases, "snapshots",
                     (json_int_t)json_array_size(rows) - databases, "bytes",
                     (json_int_t)walk->total, "read_bytes", (json_int_t)walk->read_bytes, "damage",
                     damage);
}

static int open_segment(void *context, enum object_kind kind, const struct id *id,
                        struct error *err)
{
    struct walk *walk = context;
    struct finding *finding = finding_for(walk, id);
    if (walk->depot && !finding->copy)
        finding->copy = cache_retain(depot_cache(walk->plan->objects), kind, id);
    return objects_read(walk->plan->objects, kind, id, err);
}

static bool fetch_slots(void *context, const struct id *id, uint32_t slot, uint32_t count,
                        struct error *err)
{
    struct walk *walk = context;
    struct copy *segment = finding_for(walk, id)->copy;
    return check_fetch(walk, depot_fetch_slots(walk->depot, segment, slot, count, err), err);
}

static void free_finding(struct finding *finding)
{
    copy_release(finding->copy);
    free(finding->problem);
    free(finding);
}

json_t *survey(const struct survey_plan *plan, struct error *err)
{
    struct walk walk = {
        .plan = plan,
        .depot = depot_of(plan->objects),
        .block = memory_new(1, BLOCK_SIZE),
        .damage = json_object(),
        .err = err,
    };
    struct volume_host host = {.read = open_segment, .fetch = walk.depot ? fetch_slots : NULL};
    walk.segments = segments_new(&host, &walk);
    walk.all = survey_footprint(plan->catalogs, &walk.total, err);
    struct catalog *catalog = catalog_borrow(plan->catalogs);
    const json_t *rows = list_snapshots(catalog);
    json_t *result = walk.all && catalog_ok(catalog, err) ? visit_snapshots(&walk, rows) : NULL;

    catalog_return(catalog);
    footprint_free(walk.all);
    HASH_RELEASE(walk.findings, free_finding);
    json_decref(walk.damage);
    free(walk.block);
    segments_free(walk.segments);
    return result;
}
