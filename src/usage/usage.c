/* What is gathered in memory. saving.c writes it down. */
#include <uthash.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/field.h"
#include "base/memory.h"
#include "base/metrics.h"
#include "base/text.h"
#include "config/config.h"
#include "ipc/query_record.h"
#include "usage/internal.h"
#include "usage/redact.h"

/* Beyond this, statements are counted but left out of the history. */
#define MOST_UNSAVED (32 * MIB)

#define IDLE_BILLING_PERIOD (30 * SECOND)
#define MOST_COUNT          INT32_MAX /* that one report is believed */

extern const char embedded_usage_1_sql[];

struct running {
    struct duckling *duckling;
    struct buffer records;
    UT_hash_handle hh;
};

static const char *const migrations[] = {embedded_usage_1_sql, NULL};
const struct catalog_schema usage_schema = {"usage", migrations};

struct usage *usage_open(const struct config *config, struct catalog_pool *catalogs,
                         struct error *err)
{
    char *path = text_format("%s/" USAGE_FILE, config->data);
    struct catalog_pool *saved = config->catalog
                                     ? catalog_pool_connect_aside(catalogs, &usage_schema, err)
                                     : catalog_pool_open_aside(path, &usage_schema, err);
    free(path);
    if (!saved)
        return NULL;
    struct usage *usage = memory_new(1, sizeof *usage);
    *usage = (struct usage){.config = config,
                            .catalogs = catalogs,
                            .saved = saved,
                            .mutex = PTHREAD_MUTEX_INITIALIZER,
                            .saving = PTHREAD_MUTEX_INITIALIZER,
                            .grown = json_object()};
    STAILQ_INIT(&usage->unsaved);
    return usage;
}

void usage_close(struct usage *usage)
{
    if (!usage)
        return;
    entries_save(usage, &usage->unsaved);
    entries_free(&usage->unsaved);
    charges_save(usage);
    charges_forget(usage, clock_wall() + DAY);
    catalog_pool_close(usage->saved);
    json_decref(usage->grown);
    free(usage);
}

/* Takes `records`. */
static void add_entry(struct usage *usage, struct duckling *duckling, struct work bill,
                      struct buffer records)
{
    const struct scope *scope = duckling_scope(duckling);
    struct entry *entry = memory_new(1, sizeof *entry);
    *entry = (struct entry){
        .account_id = scope->account_id,
        .account = text_copy(duckling_account(duckling)),
        .duckling = text_copy(duckling_name(duckling)),
        .size = duckling_size(duckling),
        .read_scaling = scope->read_scaling,
        .at = clock_wall(),
        .bill = bill,
    };
    metric_add(METRIC_STATEMENTS, bill.statements);
    pthread_mutex_lock(&usage->mutex);
    if (usage->unsaved_bytes + records.length > MOST_UNSAVED)
        buffer_free(&records);
    entry->records = records;
    usage->unsaved_bytes += sizeof *entry + records.length;
    STAILQ_INSERT_TAIL(&usage->unsaved, entry, link);
    pthread_mutex_unlock(&usage->mutex);
}

/* Takes `records`. */
static void set_running(struct usage *usage, struct duckling *duckling, struct buffer records)
{
    struct running *running;
    pthread_mutex_lock(&usage->mutex);
    HASH_FIND_PTR(usage->running, &duckling, running);
    if (running) {
        HASH_DEL(usage->running, running);
        buffer_free(&running->records);
        free(running);
    }
    if (records.length > 0) {
        running = memory_new(1, sizeof *running);
        *running = (struct running){.duckling = duckling, .records = records};
        HASH_ADD_PTR(usage->running, duckling, running);
    }
    pthread_mutex_unlock(&usage->mutex);
}

static bool split_records(const struct buffer *all, struct buffer *ended, struct buffer *running)
{
    struct reader reader = reader_of(all->data, all->length);
    bool ok = all->length <= 2 * RECORDS_MOST_SIZE;
    while (ok && reader.left > 0) {
        struct query_record record;
        size_t before = reader.left;
        if (!query_record_decode(&reader, &record))
            return false;
        buffer_add(record.is_running ? running : ended, all->data + all->length - before,
                   before - reader.left);
        if (!record.is_running) {
            metric_observe(METRIC_STATEMENT_TIME, record.elapsed);
            metric_add(METRIC_STATEMENTS_FAILED, *record.sqlstate != '\0');
        }
    }
    return ok;
}

static int64_t count_in(const json_t *report, const char *key)
{
    int64_t count = field_integer(report, key);
    return MIN(MAX(count, 0), MOST_COUNT);
}

bool usage_take_report(struct usage *usage, struct duckling *duckling, const struct message *report,
                       struct message *reply, struct error *err)
{
    struct buffer ended = {0};
    struct buffer running = {0};
    if (!split_records(&report->blob, &ended, &running)) {
        buffer_free(&ended);
        buffer_free(&running);
        return error_set(err, SQLSTATE_PROTOCOL_VIOLATION, "invalid record of a statement");
    }
    metric_add(METRIC_CACHE_HITS, count_in(report->body, "cache_hits"));
    metric_observe(METRIC_LAG, MAX(field_integer(report->body, "lag"), 0));
    duckling_note_work(duckling, count_in(report->body, "statements"),
                       count_in(report->body, "cache_hits"), field_integer(report->body, "lag"));
    add_entry(usage, duckling, duckling_bill(duckling), ended);
    set_running(usage, duckling, running);
    *reply = message_pack("{s:o}", "exhausted",
                          charges_take(usage, &duckling_scope(duckling)->account_id,
                                       json_object_get(report->body, "charges")));
    return true;
}

void usage_note_death(struct usage *usage, struct duckling *duckling)
{
    set_running(usage, duckling, (struct buffer){0});
    add_entry(usage, duckling, duckling_bill(duckling), (struct buffer){0});
}

void usage_save(struct usage *usage, struct flocks *flocks, bool exact)
{
    struct ducklings all = flocks_ducklings(flocks);
    for (size_t i = 0; i < all.count; i++) {
        if (exact || duckling_unbilled_time(all.items[i]) >= IDLE_BILLING_PERIOD)
            add_entry(usage, all.items[i], duckling_bill(all.items[i]), (struct buffer){0});
    }
    ducklings_free(&all);

    struct entries entries = STAILQ_HEAD_INITIALIZER(entries);
    pthread_mutex_lock(&usage->saving);
    pthread_mutex_lock(&usage->mutex);
    STAILQ_CONCAT(&entries, &usage->unsaved);
    usage->unsaved_bytes = 0;
    pthread_mutex_unlock(&usage->mutex);
    entries_save(usage, &entries);
    charges_save(usage);

    pthread_mutex_lock(&usage->mutex);
    for (const struct entry *left = STAILQ_FIRST(&entries); left; left = STAILQ_NEXT(left, link))
        usage->unsaved_bytes += sizeof *left + left->records.length;
    STAILQ_CONCAT(&usage->unsaved, &entries);
    pthread_mutex_unlock(&usage->mutex);
    pthread_mutex_unlock(&usage->saving);
}

void usage_trim(struct usage *usage)
{
    charges_forget(usage, clock_wall());
    saved_trim(usage);
}

struct catalog *usage_borrow(struct usage *usage)
{
    return catalog_borrow(usage->saved);
}

static json_t *running_row(const struct duckling *duckling, const struct query_record *record)
{
    char *sql = redact_sql(record->sql);
    json_t *row = json_pack(
        "{s:b, s:s, s:s, s:s, s:s, s:s, s:i, s:I, s:I, s:I, s:I, s:I, s:s, s:s, s:s}", "is_running",
        true, "account_id", duckling_scope(duckling)->account_id.text, "user_name",
        duckling_account(duckling), "duckling", duckling_name(duckling), "size",
        duckling_size(duckling)->name, "connection_id", record->connection_id.text, "process_id",
        record->process_id, "number", (json_int_t)record->number, "started_at",
        (json_int_t)record->started_at, "elapsed", (json_int_t)record->elapsed, "waited",
        (json_int_t)record->waited, "cpu_time", (json_int_t)record->cpu_time, "sql", sql,
        "application", record->application, "session_name", record->session_name);
    free(sql);
    return row;
}

json_t *usage_running(struct usage *usage)
{
    json_t *rows = json_array();
    pthread_mutex_lock(&usage->mutex);
    for (const struct running *each = usage->running; each; each = each->hh.next) {
        struct reader reader = reader_of(each->records.data, each->records.length);
        for (struct query_record record; reader.left > 0 && query_record_decode(&reader, &record);)
            json_array_append_new(rows, running_row(each->duckling, &record));
    }
    pthread_mutex_unlock(&usage->mutex);
    return rows;
}

/* Ducklings of different scopes may have one name. Each ignores a connection that is not its. */
void usage_cancel(struct usage *usage, const json_t *row)
{
    struct id account_id = field_id(row, "account_id");
    struct ducklings found = {0};
    pthread_mutex_lock(&usage->mutex);
    for (const struct running *each = usage->running; each; each = each->hh.next) {
        if (id_equal(&duckling_scope(each->duckling)->account_id, &account_id) &&
            text_equal(duckling_name(each->duckling), field_text(row, "duckling")))
            ducklings_add(&found, each->duckling);
    }
    pthread_mutex_unlock(&usage->mutex);

    for (size_t i = 0; i < found.count; i++)
        duckling_order(found.items[i], "cancel_statement",
                       message_pack("{s:s, s:I}", "connection_id", field_text(row, "connection_id"),
                                    "number", (json_int_t)field_integer(row, "number")));
    ducklings_free(&found);
}
