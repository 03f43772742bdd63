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
#include "usage/allowance.h"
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

struct limited {
    struct id key[2]; /* the account too, so that a duckling can charge only its own tokens */
    struct allowance allowance;
    UT_hash_handle hh;
};

struct usage *usage_open(const struct config *config, struct catalog_pool *catalogs,
                         struct error *err)
{
    static const char *const migrations[] = {embedded_usage_1_sql, NULL};
    static const struct catalog_schema schema = {"usage", migrations};
    char *path = text_format("%s/" USAGE_FILE, config->data);
    struct catalog_pool *saved = config->catalog
                                     ? catalog_pool_connect_aside(catalogs, &schema, err)
                                     : catalog_pool_open_aside(path, &schema, err);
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

static void forget_tokens(struct usage *usage, int64_t now)
{
    struct limited *limited, *next;
    pthread_mutex_lock(&usage->mutex);
    HASH_ITER (hh, usage->limited, limited, next) {
        if (allowance_wait(&limited->allowance, 1, now) == 0) {
            HASH_DEL(usage->limited, limited); /* NOLINT: the analyzer loses track of the list */
            free(limited);
        }
    }
    pthread_mutex_unlock(&usage->mutex);
}

void usage_close(struct usage *usage)
{
    if (!usage)
        return;
    entries_save(usage, &usage->unsaved);
    forget_tokens(usage, clock_steady() + DAY);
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

/* Returns how long the token must do without. */
static int64_t charge(struct usage *usage, const struct id *account_id, struct id token_id,
                      int64_t cpu_time, int64_t limit)
{
    struct id key[2];
    memcpy(&key[0], account_id, sizeof *key);
    memcpy(&key[1], &token_id, sizeof *key);
    struct limited *limited;
    int64_t now = clock_steady();
    int64_t wait = 0;
    pthread_mutex_lock(&usage->mutex);
    HASH_FIND(hh, usage->limited, key, sizeof key, limited);
    if (!limited && cpu_time > 0) {
        limited = memory_new(1, sizeof *limited);
        memcpy(limited->key, key, sizeof key);
        HASH_ADD(hh, usage->limited, key, sizeof key, limited);
    }
    if (limited) {
        allowance_charge(&limited->allowance, cpu_time, now);
        wait = allowance_wait(&limited->allowance, limit, now);
    }
    pthread_mutex_unlock(&usage->mutex);
    return wait;
}

bool usage_check_token(struct usage *usage, const struct id *account_id, const struct id *token_id,
                       int64_t limit, struct error *err)
{
    int64_t wait = charge(usage, account_id, *token_id, 0, limit);
    return wait == 0 || query_record_refuse_cpu(limit, wait, err);
}

static json_t *charge_tokens(struct usage *usage, const struct id *account_id, json_t *charges)
{
    json_t *exhausted = json_object();
    const char *token;
    const json_t *each;
    json_object_foreach (charges, token, each) {
        int64_t wait = charge(usage, account_id, id_parse(token), field_integer(each, "cpu"),
                              field_integer(each, "limit"));
        if (wait > 0)
            json_object_set_new(exhausted, token, json_integer(wait));
    }
    return exhausted;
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
                          charge_tokens(usage, &duckling_scope(duckling)->account_id,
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
    pthread_mutex_unlock(&usage->saving);
}

void usage_expire(struct usage *usage)
{
    forget_tokens(usage, clock_steady());
    saved_expire(usage);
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
