#include "warehouse/snapshots.h"

#include "base/clock.h"
#include "base/text.h"
#include "collector/footprint.h"
#include "collector/history.h"
#include "warehouse/shares.h"
#include "warehouse/sources.h"

/* The caller's databases of that name: the present one, then dropped ones, newest first. */
static const json_t *find_namesakes(struct call *call, const char *name, struct error *err)
{
    const json_t *rows =
        catalog_rows(call->catalog,
                     "SELECT * FROM databases WHERE owner_id = $1 AND lower(name) = lower($2) "
                     "ORDER BY dropped_at DESC NULLS FIRST",
                     "is", &call->scope->account_id, name);
    if (sources_find_own(call, name, err))
        return rows;
    bool dropped = error_is(err, SQLSTATE_UNDEFINED_DATABASE) && json_array_size(rows) > 0;
    return dropped && sources_in_scope(call->scope, name) ? rows : NULL;
}

static const json_t *find_named(struct catalog *catalog, const struct id *database_id,
                                const char *name)
{
    return catalog_row(catalog,
                       "SELECT id FROM snapshots "
                       "WHERE database_id = $1 AND lower(name) = lower($2) AND name IS NOT NULL",
                       "is", database_id, name);
}

/* Exactly one is set. */
struct choice {
    const char *name;
    const char *id;
    const char *time;
};

static const json_t *find_chosen(struct catalog *catalog, const struct id *database_id,
                                 const struct choice *choice, int64_t time)
{
    if (choice->name)
        return find_named(catalog, database_id, choice->name);
    if (choice->id)
        return catalog_row(catalog,
                           "SELECT id FROM history WHERE database_id = $1 AND id = lower($2)", "is",
                           database_id, choice->id);
    return catalog_row(catalog,
                       "SELECT id FROM history WHERE database_id = $1 AND created_at <= $2 "
                       "ORDER BY created_at DESC LIMIT 1",
                       "iI", database_id, time);
}

static bool report_missing(const struct choice *choice, const char *database, struct error *err)
{
    if (choice->time)
        error_set(err, SQLSTATE_UNDEFINED_OBJECT,
                  "database \"%s\" has no snapshot from \"%s\" or earlier", database, choice->time);
    else
        error_set(err, SQLSTATE_UNDEFINED_OBJECT,
                  "snapshot \"%s\" of database \"%s\" does not exist",
                  choice->name ? choice->name : choice->id, database);
    return error_hint(err, "md_information_schema.database_snapshots lists the snapshots.");
}

static bool choose_past(struct call *call, const char *database, const struct choice *choice,
                        struct snapshot *snapshot, struct error *err)
{
    int64_t time = 0;
    if (choice->time && !clock_parse(choice->time, &time)) {
        error_set(err, SQLSTATE_INVALID_DATETIME_FORMAT, "invalid SNAPSHOT_TIME: \"%s\"",
                  choice->time);
        return error_hint(err,
                          "Write it as '2027-01-31 18:30:00.25+01', or in UTC without a zone.");
    }
    const json_t *namesakes = find_namesakes(call, database, err);
    if (!namesakes)
        return false;

    const json_t *row = NULL;
    for (size_t i = 0; !row && i < json_array_size(namesakes); i++) {
        struct id database_id = field_id(json_array_get(namesakes, i), "id");
        if (!history_update(call->warehouse->heads, call->catalog, &database_id, err))
            return false;
        row = find_chosen(call->catalog, &database_id, choice, time);
        if (choice->time) /* never means another database that once had the name */
            break;
    }
    struct id id = field_id(row, "id");
    struct record record;
    if (!record_load(call->catalog, &id, &record, err))
        return report_missing(choice, database, err);
    *snapshot = record.snapshot;
    return true;
}

static const json_t *find_present(struct call *call, const char *from, struct error *err)
{
    if (text_after(from, SHARE_URL_PREFIX))
        return shares_find_url(call, from, err);
    const json_t *source = sources_find(call->catalog, call->scope, from, err);
    const char *name = text_after(from, "md:");
    return source || !name ? source : sources_find(call->catalog, call->scope, name, err);
}

bool snapshots_choose(struct call *call, const char *from, struct snapshot *snapshot,
                      struct error *err)
{
    struct choice choice = {field_text(call->arguments, "snapshot_name"),
                            field_text(call->arguments, "snapshot_id"),
                            field_text(call->arguments, "snapshot_time")};
    const char *database = field_text_or(call->arguments, "database_name", from);
    int given = (choice.name != NULL) + (choice.id != NULL) + (choice.time != NULL);
    *snapshot = (struct snapshot){0};
    if (given > 1 || (given == 0 && database != from))
        return error_set(err, SQLSTATE_SYNTAX_ERROR,
                         "exactly one of SNAPSHOT_NAME, SNAPSHOT_ID and SNAPSHOT_TIME is needed");
    if (given && !database)
        return error_set(err, SQLSTATE_SYNTAX_ERROR, "a snapshot needs FROM and its database");
    if (given && text_after(database, SHARE_URL_PREFIX))
        return error_set(err, SQLSTATE_INSUFFICIENT_PRIVILEGE,
                         "permission denied: a share does not show its database's snapshots");
    if (given)
        return choose_past(call, database, &choice, snapshot, err);
    if (!from)
        return true;
    const json_t *source = find_present(call, from, err);
    return source && source_read(call->warehouse, call->catalog, source, 0, snapshot, NULL, err);
}

bool snapshots_create(struct call *call, struct error *err)
{
    const char *database = field_text_or(call->arguments, "database", "");
    const char *name = field_text(call->arguments, "name");
    const json_t *source = sources_find_own(call, database, err);
    /* The time is taken first, so that it never hides a later state from SNAPSHOT_TIME. */
    struct record record = {id_new(), field_id(source, "database_id"),
                            name ? SNAPSHOT_NAMED : SNAPSHOT_MANUAL, .name = name,
                            .created_at = clock_wall()};
    if (!source || (name && !check_name("snapshot", name, err)) ||
        !head_read(call->warehouse->heads, call->catalog, &record.database_id, 0, &record.snapshot,
                   NULL, err))
        return false;

    catalog_begin(call->catalog);
    if (!sources_find_own(call, database, err))
        return false;
    if (find_named(call->catalog, &record.database_id, name))
        return error_set(err, SQLSTATE_DUPLICATE_OBJECT,
                         "snapshot \"%s\" of database \"%s\" already exists", name, database);
    record_save(call->catalog, &record);
    call->result = json_pack("{s:s}", "snapshot_id", record.id.text);
    return catalog_commit(call->catalog, err);
}

bool snapshots_drop(struct call *call, struct error *err)
{
    const char *database = field_text_or(call->arguments, "database", "");
    struct choice choice = {.name = field_text_or(call->arguments, "name", "")};
    const json_t *namesakes = find_namesakes(call, database, err);
    for (size_t i = 0; i < json_array_size(namesakes); i++) {
        struct id database_id = field_id(json_array_get(namesakes, i), "id");
        const json_t *row = find_named(call->catalog, &database_id, choice.name);
        if (row && catalog_run(call->catalog, "DELETE FROM snapshots WHERE id = $1", "s",
                               field_text(row, "id")))
            return true;
    }
    return namesakes &&
           (field_flag(call->arguments, "if_exists") || report_missing(&choice, database, err));
}

/* `before` is the database's previous snapshot, or NULL. */
static json_t *describe(struct call *call, const json_t *database, const json_t *before,
                        const json_t *row)
{
    struct footprint *both = footprint_new(call->warehouse->catalogs);
    json_int_t had = (json_int_t)footprint_add_row(both, before);
    json_int_t written = (json_int_t)footprint_add_row(both, row);
    json_int_t has = field_integer(row, "bytes");
    footprint_free(both);
    return json_pack("{s:s, s:s, s:s, s:s?, s:s, s:I, s:I, s:I, s:s, s:s}", "database_name",
                     field_text(database, "name"), "database_id", field_text(database, "id"),
                     "snapshot_id", field_text(row, "id"), "snapshot_name", field_text(row, "name"),
                     "created_ts", clock_format(field_integer(row, "created_at")).text,
                     "active_bytes", has, "bytes_written", written, "bytes_deleted",
                     MAX(had + written - has, 0), "user_name", field_text(call->account, "name"),
                     "user_id", call->scope->account_id.text);
}

bool snapshots_list(struct call *call, struct error *err)
{
    const char *only = field_text(call->arguments, "database");
    const json_t *databases =
        only ? find_namesakes(call, only, err)
             : catalog_rows(call->catalog,
                            "SELECT * FROM databases WHERE owner_id = $1 ORDER BY name", "i",
                            &call->scope->account_id);
    if (!databases)
        return false;
    call->result = json_array();
    size_t i;
    const json_t *database;
    json_array_foreach (databases, i, database) {
        struct id id = field_id(database, "id");
        if (!sources_in_scope(call->scope, field_text(database, "name")))
            continue;
        if (!history_update(call->warehouse->heads, call->catalog, &id, err))
            return false;
        const json_t *rows = catalog_rows(call->catalog,
                                          "SELECT * FROM history JOIN snapshot_sizes USING (id) "
                                          "WHERE database_id = $1 ORDER BY created_at",
                                          "i", &id);
        const json_t *before = NULL;
        for (size_t j = 0; j < json_array_size(rows); before = json_array_get(rows, j++))
            json_array_append_new(call->result,
                                  describe(call, database, before, json_array_get(rows, j)));
    }
    return true;
}
