/* Writing usage down, and deleting it again. */
#include "base/clock.h"
#include "base/error.h"
#include "base/field.h"
#include "base/log.h"
#include "base/memory.h"
#include "collector/footprint.h"
#include "config/config.h"
#include "ipc/query_record.h"
#include "usage/allowance.h"
#include "usage/internal.h"
#include "usage/redact.h"

/* Usage is not worth stopping for, so what cannot be written is logged and lost. */
static void commit(struct catalog *saved)
{
    struct error err;
    if (!catalog_commit(saved, &err))
        log_error("could not save usage", &err, "{}");
    catalog_return(saved);
}

static void save_record(struct catalog *saved, const char *organization_id,
                        const struct entry *entry, const struct query_record *record)
{
    char *sql = redact_sql(record->sql);
    char *message = redact_text(record->message);
    catalog_queue(saved,
                  "INSERT INTO queries VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12,"
                  "  $13, $14, $15, $16, $17, $18, $19, $20, $21)",
                  "sisssiIIIIIIIIbssssss", organization_id, &entry->account_id, entry->account,
                  entry->duckling, entry->size->name, &record->connection_id,
                  (int64_t)record->process_id, record->number, MIN(record->started_at, entry->at),
                  record->elapsed, record->waited, record->cpu_time, record->bytes_in,
                  record->bytes_out, record->cache_hit, sql, record->tag, record->sqlstate, message,
                  record->application, record->session_name);
    free(message);
    free(sql);
}

static void save_entry(struct usage *usage, struct catalog *saved, const char *organization_id,
                       const struct entry *entry)
{
    const struct work *bill = &entry->bill;
    catalog_queue(saved,
                  "INSERT INTO compute VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11) "
                  "ON CONFLICT (organization_id, hour, account_id, duckling, size) DO UPDATE SET"
                  "  cpu_time = compute.cpu_time + $8, uptime = compute.uptime + $9,"
                  "  statements = compute.statements + $10, cache_hits = compute.cache_hits + $11",
                  "sIisssbIIII", organization_id, entry->at - entry->at % HOUR, &entry->account_id,
                  entry->duckling, entry->size->name, entry->account, entry->read_scaling,
                  bill->cpu_time, bill->uptime, bill->statements, bill->cache_hits);
    if (entry->records.length == 0 || usage->config->history_rows == 0)
        return;
    const char *id = entry->account_id.text;
    json_object_set_new(usage->grown, id,
                        json_integer(field_integer(usage->grown, id) + MAX(bill->statements, 1)));
    struct reader reader = reader_of(entry->records.data, entry->records.length);
    for (struct query_record record; reader.left > 0 && query_record_decode(&reader, &record);)
        save_record(saved, organization_id, entry, &record);
}

void entries_free(struct entries *entries)
{
    for (struct entry *entry; (entry = STAILQ_FIRST(entries));) {
        STAILQ_REMOVE_HEAD(entries, link);
        buffer_free(&entry->records);
        free(entry->duckling);
        free(entry->account);
        free(entry);
    }
}

static int compare_entries(const void *one, const void *other)
{
    const struct entry *left = one, *right = other;
    int order = strcmp(left->account_id.text, right->account_id.text);
    order = order ? order : strcmp(left->duckling, right->duckling);
    order = order ? order : strcmp(left->size->name, right->size->name);
    return order ? order : (left->at > right->at) - (left->at < right->at);
}

/* Every node takes the rows of `compute` in the same order, so that none waits in a circle. */
static void save_in_order(struct usage *usage, struct catalog *saved, const struct entries *entries)
{
    struct buffer copies = {0};
    for (const struct entry *each = STAILQ_FIRST(entries); each; each = STAILQ_NEXT(each, link))
        buffer_add(&copies, each, sizeof *each);
    struct entry *sorted = (struct entry *)copies.data;
    size_t count = copies.length / sizeof *sorted;
    qsort(sorted, count, sizeof *sorted, compare_entries);

    struct catalog *catalog = catalog_borrow(usage->catalogs);
    const json_t *account = NULL;
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || !id_equal(&sorted[i - 1].account_id, &sorted[i].account_id))
            account = catalog_row(catalog, "SELECT organization_id FROM accounts WHERE id = $1",
                                  "i", &sorted[i].account_id);
        if (account)
            save_entry(usage, saved, field_text(account, "organization_id"), &sorted[i]);
    }
    catalog_return(catalog);
    buffer_free(&copies);
}

void entries_save(struct usage *usage, struct entries *entries)
{
    if (STAILQ_EMPTY(entries))
        return;
    struct error err;
    struct catalog *saved = catalog_borrow(usage->saved);
    catalog_begin(saved);
    if (catalog_ok(saved, &err) || !error_is(&err, SQLSTATE_CONNECTION_FAILURE)) {
        save_in_order(usage, saved, entries);
        entries_free(entries);
    }
    commit(saved);
}

/* Each is a transaction of its own, since another node may be trimming in another order. It reads
 * all that stays, so where many nodes do it each waits for some growth. */
void saved_trim(struct usage *usage)
{
    int64_t most = usage->config->history_rows;
    int64_t slack = usage->config->catalog ? most / 100 : 0;
    pthread_mutex_lock(&usage->saving);
    struct catalog *saved = catalog_borrow(usage->saved);
    const char *account_id;
    const json_t *added;
    void *next;
    json_object_foreach_safe (usage->grown, next, account_id, added) {
        if (json_integer_value(added) <= slack)
            continue;
        catalog_run(saved,
                    "DELETE FROM queries WHERE account_id = $1 AND started_at <= ("
                    "  SELECT started_at FROM queries WHERE account_id = $1"
                    "  ORDER BY started_at DESC LIMIT 1 OFFSET $2)",
                    "sI", account_id, most);
        json_object_del(usage->grown, account_id);
    }
    commit(saved);
    pthread_mutex_unlock(&usage->saving);
}

void usage_expire(struct usage *usage)
{
    const struct config *config = usage->config;
    int64_t now = clock_wall();
    struct catalog *saved = catalog_borrow(usage->saved);
    catalog_run(saved, "DELETE FROM attempts WHERE rested_at < $1", "I", now);

    /* These read every row, so they are done seldom. */
    if (now - usage->expired_at >= MIN(HOUR, config->history_retention)) {
        usage->expired_at = now;
        catalog_run(saved, "DELETE FROM queries WHERE started_at < $1", "I",
                    now - config->history_retention);
        catalog_run(saved, "DELETE FROM compute WHERE hour < $1", "I",
                    now - config->usage_retention - HOUR);
        catalog_run(saved, "DELETE FROM storage WHERE day < $1", "I",
                    now - config->usage_retention - DAY);
        catalog_run(saved, "DELETE FROM charges WHERE minute < $1", "I",
                    now / MINUTE - ALLOWANCE_MINUTES);
    }
    commit(saved);
}

/* What several databases have in common counts once, for the oldest of them. So a clone costs only
 * what it changes, until its source is gone. */
static json_t *stored_by_account(struct usage *usage, struct catalog *catalog,
                                 const char *organization_id)
{
    json_t *totals = json_object();
    struct footprint *footprint = footprint_new(usage->catalogs);
    const json_t *rows = catalog_rows(
        catalog,
        "SELECT owner_id, accounts.name, map_id, wal_id, max(wal_length) AS wal_length,"
        "  checkpoint_wal_id, max(checkpoint_wal_length) AS checkpoint_wal_length "
        "FROM accounts JOIN databases ON owner_id = accounts.id "
        "JOIN snapshots ON database_id = databases.id WHERE organization_id = $1 "
        "GROUP BY databases.created_at, owner_id, accounts.name, map_id, wal_id, checkpoint_wal_id "
        "ORDER BY databases.created_at",
        "s", organization_id);
    size_t i;
    const json_t *row;
    json_array_foreach (rows, i, row) {
        const char *owner_id = field_text(row, "owner_id");
        json_int_t bytes = field_integer(json_object_get(totals, owner_id), "bytes") +
                           (json_int_t)footprint_add_row(footprint, row);
        json_object_set_new(
            totals, owner_id,
            json_pack("{s:s, s:I}", "name", field_text(row, "name"), "bytes", bytes));
    }
    footprint_free(footprint);
    return totals;
}

static void measure_organization(struct usage *usage, const char *organization_id)
{
    struct catalog *catalog = catalog_borrow(usage->catalogs);
    json_auto_t *totals = stored_by_account(usage, catalog, organization_id);
    catalog_return(catalog);

    int64_t now = clock_wall();
    struct catalog *saved = catalog_borrow(usage->saved);
    catalog_begin(saved);
    const char *account_id;
    const json_t *total;
    json_object_foreach (totals, account_id, total)
        catalog_queue(saved,
                      "INSERT INTO storage VALUES ($1, $2, $3, $4, $5) "
                      "ON CONFLICT (organization_id, day, account_id) DO UPDATE SET bytes = $5 "
                      "WHERE storage.bytes < $5",
                      "sIssI", organization_id, now - now % DAY, account_id,
                      field_text(total, "name"), field_integer(total, "bytes"));
    commit(saved);
}

void usage_measure_storage(struct usage *usage, const char *organization_id)
{
    if (organization_id) {
        measure_organization(usage, organization_id);
        return;
    }
    struct catalog *catalog = catalog_borrow(usage->catalogs);
    const json_t *organizations = catalog_rows(catalog, "SELECT id FROM organizations", "");
    for (size_t i = 0; i < json_array_size(organizations); i++)
        measure_organization(usage, field_text(json_array_get(organizations, i), "id"));
    catalog_return(catalog);
}
