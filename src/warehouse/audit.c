#include "warehouse/audit.h"

#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/text.h"
#include "cluster/cluster.h"
#include "config/config.h"
#include "warehouse/secret.h"
#include "warehouse/throttle.h"

#define MOST_DETAIL_BYTES (16 * KIB)
#define FULL_BATCH_BYTES  (4 * MIB)  /* whoever fills a batch writes it */
#define MOST_HELD_BYTES   (16 * MIB) /* while the catalog cannot be written */
#define ENTRY_BYTES       1024       /* in memory, apart from its details */
#define VIEW_ENTRIES      INT64_C(20000)
#define EXPIRED_AT_ONCE   INT64_C(5000)

struct batch {
    json_t *entries;
    json_t *uses; /* times by token id */
    size_t bytes;
};

struct audit {
    struct catalog_pool *catalogs;
    struct throttle *strangers; /* so that nobody without a token can fill the disk */
    pthread_mutex_t flushing;
    pthread_mutex_t mutex;
    struct batch batch;
    int64_t latest;
};

/* An argument is logged only if it is here, so that a new secret stays out by default. */
static const char *const logged_arguments[] = {
    "access",
    "admin_username",
    "alias",
    "allow_unrestricted",
    "cascade",
    "database",
    "databases",
    "email",
    "from",
    "grantees",
    "id",
    "include_pattern",
    "kind",
    "limits",
    "name",
    "organization",
    "owner",
    "privilege",
    "replace",
    "reset_pattern",
    "retention_days",
    "role",
    "schema",
    "snapshot_id",
    "snapshot_name",
    "snapshot_time",
    "to",
    "token_type",
    "ttl",
    "update",
    "username",
    "visibility",
};

static struct batch batch_new(void)
{
    return (struct batch){json_array(), json_object(), 0};
}

static void batch_free(struct batch *batch)
{
    json_decref(batch->entries);
    json_decref(batch->uses);
}

/* A batch is written again if its commit went unanswered. New entries are in nobody's way. */
static bool write_batch(struct catalog *catalog, const struct batch *batch, struct error *err)
{
    if (json_object_size(batch->uses) > 0)
        catalog_begin(catalog);
    else
        catalog_begin_casual(catalog, NULL);
    size_t i;
    const json_t *entry;
    json_array_foreach (batch->entries, i, entry)
        catalog_queue(catalog,
                      "INSERT INTO audit_log (organization_id, id, logged_at, username, token_id,"
                      "  peer, action, sqlstate, details) "
                      "VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9) ON CONFLICT DO NOTHING",
                      "ssIssssss", field_text(entry, "organization_id"), field_text(entry, "id"),
                      field_integer(entry, "logged_at"), field_text(entry, "username"),
                      field_text(entry, "token_id"), field_text(entry, "peer"),
                      field_text(entry, "action"), field_text(entry, "sqlstate"),
                      field_text(entry, "details"));
    const char *token_id;
    const json_t *time;
    json_object_foreach (batch->uses, token_id, time)
        catalog_queue(catalog, "UPDATE tokens SET last_used_at = $2 WHERE id = $1", "sI", token_id,
                      (int64_t)json_integer_value(time));
    return catalog_commit(catalog, err);
}

static void hold_back(struct audit *audit, const struct batch *batch, const struct error *why)
{
    pthread_mutex_lock(&audit->mutex);
    bool fits = audit->batch.bytes + batch->bytes <= MOST_HELD_BYTES;
    if (fits) {
        json_array_extend(audit->batch.entries, batch->entries);
        audit->batch.bytes += batch->bytes;
    }
    pthread_mutex_unlock(&audit->mutex);
    log_error("could not write the audit log", why, "{s:I}", "entries_lost",
              (json_int_t)(fits ? 0 : json_array_size(batch->entries)));
}

static void flush(struct audit *audit)
{
    pthread_mutex_lock(&audit->flushing);
    pthread_mutex_lock(&audit->mutex);
    struct batch batch = audit->batch;
    audit->batch = batch_new();
    pthread_mutex_unlock(&audit->mutex);

    if (json_array_size(batch.entries) + json_object_size(batch.uses) > 0) {
        struct error err;
        struct catalog *catalog = catalog_borrow(audit->catalogs);
        if (!write_batch(catalog, &batch, &err))
            hold_back(audit, &batch, &err);
        catalog_return(catalog);
    }
    batch_free(&batch);
    pthread_mutex_unlock(&audit->flushing);
}

struct audit *audit_new(struct catalog_pool *catalogs)
{
    struct audit *audit = memory_new(1, sizeof *audit);
    audit->catalogs = catalogs;
    audit->strangers = throttle_new(100, 10 * SECOND);
    audit->batch = batch_new();
    pthread_mutex_init(&audit->flushing, NULL);
    pthread_mutex_init(&audit->mutex, NULL);
    return audit;
}

void audit_free(struct audit *audit)
{
    if (!audit)
        return;
    flush(audit);
    batch_free(&audit->batch);
    throttle_free(audit->strangers);
    free(audit);
}

bool audit_is_refusal(const struct error *err)
{
    return text_after(err->sqlstate, "28") || error_is(err, SQLSTATE_INSUFFICIENT_PRIVILEGE) ||
           error_is(err, SQLSTATE_READ_ONLY) || error_is(err, SQLSTATE_TOO_MANY_ATTEMPTS);
}

/* People paste tokens and URLs into the wrong field. */
static void add_detail(json_t *details, const char *key, json_t *value)
{
    if (!value)
        return;
    char *text = json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY);
    if (!text || secret_is_in(text) || strcasestr(text, "_share/"))
        json_object_set_new(details, key, json_string("(hidden)"));
    else if (strlen(text) > MOST_DETAIL_BYTES)
        json_object_set_new(details, key, json_string("(too long)"));
    else
        json_object_set(details, key, value);
    free(text);
}

/* JSON text, which the caller frees. */
static char *details_of(const struct audit_event *event)
{
    json_auto_t *details = json_object();
    for (size_t i = 0; i < COUNT_OF(logged_arguments); i++)
        add_detail(details, logged_arguments[i],
                   json_object_get(event->arguments, logged_arguments[i]));
    add_detail(details, "id", json_object_get(event->result, "id"));
    if (event->failure && audit_is_refusal(event->failure)) {
        json_auto_t *reason = json_string(event->failure->message);
        add_detail(details, "reason", reason);
    }
    return json_dumps(details, JSON_COMPACT);
}

static const char *unless_empty(const char *text)
{
    return *text ? text : NULL;
}

/* Ids sort by time, so that one index serves both order and paging. */
static void stamp(struct audit *audit, json_t *entry)
{
    audit->latest = MAX(audit->latest + 1, clock_wall());
    json_object_set_new(entry, "logged_at", json_integer(audit->latest));
    json_object_set_new(entry, "id",
                        json_sprintf("%014" PRIx64 "%.8s", audit->latest, id_new().text));
}

void audit_record(struct audit *audit, const struct audit_event *event)
{
    const struct principal *who = event->who;
    if (event->failure && !id_is_set(&who->token_id) && !who->is_duckling &&
        !throttle_take(audit->strangers, who->peer.text))
        return;
    char *details = details_of(event);
    json_t *entry = json_pack(
        "{s:s, s:s?, s:s?, s:s?, s:s, s:s, s:s}", "organization_id", who->organization_id.text,
        "username", unless_empty(who->name), "token_id", unless_empty(who->token_id.text), "peer",
        unless_empty(who->peer.text), "action", event->action, "sqlstate",
        event->failure ? event->failure->sqlstate : SQLSTATE_SUCCESS, "details", details);

    pthread_mutex_lock(&audit->mutex);
    stamp(audit, entry);
    json_array_append_new(audit->batch.entries, entry);
    audit->batch.bytes += ENTRY_BYTES + strlen(details);
    bool is_full = audit->batch.bytes >= FULL_BATCH_BYTES;
    pthread_mutex_unlock(&audit->mutex);
    free(details);
    if (is_full)
        flush(audit);
}

void audit_login(struct audit *audit, const struct principal *who, const char *database,
                 const struct error *failure)
{
    json_auto_t *arguments = json_pack("{s:s*}", "database", database);
    audit_record(audit, &(struct audit_event){who, "login", arguments, .failure = failure});
}

void audit_token_used(struct audit *audit, const struct id *token_id)
{
    pthread_mutex_lock(&audit->mutex);
    json_object_set_new(audit->batch.uses, token_id->text, json_integer(clock_wall()));
    pthread_mutex_unlock(&audit->mutex);
}

void audit_write(struct warehouse *warehouse)
{
    flush(warehouse->audit);
}

static bool write_here(void *warehouse, struct visit *visit UNUSED, struct error *err UNUSED)
{
    audit_write(warehouse);
    return true;
}

void audit_serve(struct warehouse *warehouse)
{
    cluster_serve(warehouse->cluster, "write_audit", write_here, warehouse);
}

bool audit_catch_up(struct warehouse *warehouse, struct error *err)
{
    json_auto_t *request = json_object();
    json_auto_t *answers = cluster_run_everywhere(warehouse->cluster, "write_audit", write_here,
                                                  warehouse, request, err);
    return answers != NULL;
}

void audit_expire(struct warehouse *warehouse)
{
    struct catalog *catalog = catalog_borrow(warehouse->catalogs);
    int64_t horizon = clock_wall() - warehouse->config->audit_retention;
    while (catalog_run(catalog,
                       "DELETE FROM audit_log WHERE (organization_id, id) IN ("
                       "  SELECT organization_id, id FROM audit_log WHERE logged_at < $1 LIMIT $2)",
                       "II", horizon, EXPIRED_AT_ONCE) == EXPIRED_AT_ONCE)
        continue;
    catalog_return(catalog);
}

static json_t *show_entry(const json_t *row)
{
    json_t *shown = json_copy((json_t *)row);
    json_object_del(shown, "organization_id");
    json_object_set_new(shown, "logged_at", show_time(row, "logged_at"));
    json_object_set_new(shown, "details", json_loads(field_text(row, "details"), 0, NULL));
    return shown;
}

/* Newest first. The operator also gets the entries that belong to no organization. */
static json_t *read_entries(struct call *call, const char *before, int64_t most)
{
    return show_rows(catalog_rows(call->catalog,
                                  "SELECT * FROM audit_log WHERE organization_id = $1 AND id < $3 "
                                  "UNION ALL "
                                  "SELECT * FROM audit_log WHERE organization_id = $2 AND id < $3 "
                                  "ORDER BY id DESC LIMIT $4",
                                  "sssI", field_text(call->account, "organization_id"),
                                  role_of(call->account) == ROLE_OPERATOR ? "" : NULL,
                                  before ? before : "z", most),
                     show_entry);
}

bool audit_list(struct call *call, struct error *err)
{
    if (!audit_catch_up(call->warehouse, err))
        return false;
    call->result = read_entries(call, NULL, VIEW_ENTRIES);
    return true;
}

bool audit_page(struct call *call, struct error *err)
{
    int64_t size;
    if (!call_page_size(call, &size, err) || !audit_catch_up(call->warehouse, err))
        return false;
    json_t *entries = read_entries(call, field_text(call->arguments, "page_token"), size + 1);
    const char *next = end_page(entries, size);
    call->result = json_pack("{s:o, s:s?}", "entries", entries, "next_page_token", next);
    return true;
}
