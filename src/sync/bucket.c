#include "sync/bucket.h"

#include <errno.h>
#include <fnmatch.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"
#include "client/client.h"
#include "sync/allow.h"
#include "sync/columns.h"
#include "sync/destination.h"

/* Beside the destination, so that it commits with the rows. */
#define LEDGER "_brood_sync_objects"

struct bucket {
    struct job *job;
    struct s3_options options;
    struct s3 *s3;
    struct client *client; /* of this server */
    const char *path;

    /* Of a dataset. */
    struct destination destination;
    char *ledger;   /* SQL */
    json_t *loaded; /* etags by key */
    size_t changed;
};

static const struct format {
    const char *name;
    const char *endings;
    const char *reader; /* a format for sql_write() */
} formats[] = {
    {"parquet", "*.@(parquet|pq)", "read_parquet(%L)"},
    {"csv", "*.@(csv|tsv)?(.gz|.zst)", "read_csv(%L, header = true, sample_size = -1)"},
    {"json", "*.@(json|jsonl|ndjson)?(.gz|.zst)", "read_json(%L, sample_size = -1)"},
};

bool bucket_read_options(const json_t *connection, struct s3_options *options, struct error *err)
{
    *options = (struct s3_options){
        .region = field_text(connection, "region"),
        .bucket = field_text(connection, "bucket"),
        .access_key_id = field_text(connection, "access_key_id"),
        .secret_access_key = field_text(connection, "secret_access_key"),
    };
    return s3_check_names(options, err) &&
           s3_parse_endpoint(field_text(connection, "endpoint"), options->region,
                             &options->endpoint, err);
}

static bool may_dial(void *context, const char *address, struct error *err)
{
    const struct bucket *bucket = context;
    const struct s3_endpoint *endpoint = &bucket->options.endpoint;
    return allow_check(bucket->job->allow, endpoint->host, endpoint->port, address, err) &&
           (endpoint->is_secure || allow_is_loopback(address) ||
            error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE,
                      "endpoint must be https for a host beyond loopback"));
}

static void ignore_progress(uint64_t done UNUSED, uint64_t total UNUSED)
{
}

static bool open_bucket(struct bucket *bucket, struct error *err)
{
    const struct job *job = bucket->job;
    struct s3_options *options = &bucket->options;
    if (!bucket_read_options(job->connection, options, err) ||
        !allow_check(job->allow, options->endpoint.host, options->endpoint.port, NULL, err))
        return false;
    options->authorities = job->authorities;
    options->may_dial = may_dial;
    options->context = bucket;
    struct target_flags own = {field_text(job->endpoints, "http"), job->token, .is_own = true};
    return (bucket->s3 = s3_open(options, err)) &&
           (bucket->client = client_open(&own, ignore_progress, err));
}

static bool check(struct bucket *bucket, struct error *err)
{
    json_auto_t *page = s3_list(bucket->s3, "", NULL, err);
    json_t *contents = json_array();
    size_t i;
    const json_t *object;
    json_array_foreach (json_object_get(page, "objects"), i, object)
        json_array_append_new(contents, json_pack("{s:s}", "name", field_text(object, "key")));
    json_object_set_new(bucket->job->outcome, "contents", contents);
    return page != NULL;
}

static bool push(struct bucket *bucket, struct error *err)
{
    const json_t *source = json_object_get(bucket->job->settings, "source");
    char *query = target_subquery(bucket->job);
    json_t *request = json_pack("{s:s+, s:s, s:s}", "sql", "SELECT * FROM ", query, "database",
                                field_text(source, "database"), "max_staleness", "0s");
    free(query);
    if (!client_download(bucket->client, "POST", "/v1/sql", request,
                         "application/vnd.apache.parquet", SYNC_SCRATCH, err))
        return false;
    job_note(bucket->job, "wrote %jd bytes", (intmax_t)lseek(SYNC_SCRATCH, 0, SEEK_END));
    return s3_put(bucket->s3, bucket->path, SYNC_SCRATCH, err);
}

/* Pulling */

/* As a shell does, where a segment "**" is any number of folders. */
static bool path_matches(const char *pattern, const char *key)
{
    const char *stars = strstr(pattern, "**");
    if (!stars)
        return fnmatch(pattern, key, FNM_PATHNAME) == 0;
    const char *tail = stars[2] ? stars + strlen("**/") : "*";
    struct buffer tried = {0};
    buffer_add(&tried, pattern, (size_t)(stars - pattern));
    bool matches = false;
    for (const char *folder = key; folder && !matches;
         folder = text_after(strchrnul(folder, '/'), "/")) {
        size_t stem = tried.length;
        buffer_add_text(&tried, tail);
        matches = fnmatch(buffer_text(&tried), key, FNM_PATHNAME) == 0;
        tried.length = stem;
        buffer_add_text(&tried, "*/");
    }
    buffer_free(&tried);
    return matches;
}

static const struct format *format_of(const struct bucket *bucket, const char *key,
                                      struct error *err)
{
    const char *given = field_text(json_object_get(bucket->job->settings, "options"), "format");
    for (const struct format *format = formats; format < formats + COUNT_OF(formats); format++) {
        if (given ? text_equal(given, format->name)
                  : fnmatch(format->endings, key, FNM_EXTMATCH | FNM_CASEFOLD) == 0)
            return format;
    }
    error_set(err, SQLSTATE_WRONG_OBJECT_TYPE, "its name does not tell its format");
    error_hint(err, "Set options.format, or narrow the path.");
    return NULL;
}

/* Returns {path}. DuckDB tells a file's compression by its name. */
static json_t *fetch(struct bucket *bucket, const json_t *object, struct error *err)
{
    const char *key = field_text(object, "key");
    const char *ending = strrchr(key, '.');
    char name[16];
    text_write(name, sizeof name, "object%s",
               text_equal(ending, ".gz") || text_equal(ending, ".zst") ? ending : "");
    if (ftruncate(SYNC_SCRATCH, 0) != 0) {
        error_set_errno(err, errno, "could not empty the scratch file");
        return NULL;
    }
    lseek(SYNC_SCRATCH, 0, SEEK_SET);
    if (!s3_get(bucket->s3, key, field_text(object, "etag"), SYNC_SCRATCH, err))
        return NULL;
    lseek(SYNC_SCRATCH, 0, SEEK_SET);
    return client_send_file(bucket->client, name, SYNC_SCRATCH, err);
}

static bool stage(struct bucket *bucket, const json_t *object, struct error *err)
{
    const struct format *format = format_of(bucket, field_text(object, "key"), err);
    json_auto_t *upload = format ? fetch(bucket, object, err) : NULL;
    if (!upload)
        return false;
    struct buffer reader = {0};
    sql_write(&reader, format->reader, field_text(upload, "path"));
    bool ok = side_run(&bucket->destination.side, err,
                       "CREATE OR REPLACE TEMP TABLE " STAGE " AS FROM %s", buffer_text(&reader));
    buffer_free(&reader);

    struct error ignored; /* the upload then expires by itself */
    json_decref(client_call(bucket->client, "POST", "/v1/uploads/delete",
                            json_pack("{s:s}", "path", field_text(upload, "path")), &ignored));
    return ok;
}

static bool store_staged(struct bucket *bucket, struct error *err)
{
    struct destination *destination = &bucket->destination;
    struct side *side = &destination->side;
    struct columns columns = {0};
    bool ok = columns_describe(&columns, side, STAGE, err);
    char *definitions = columns_define(&columns, DIALECT_BROOD);
    char *query = columns_select(&columns, STAGE);
    char *rows = text_format("(%s)", query);
    ok = ok && (destination->is_fresh
                    ? side_run(side, err, "CREATE OR REPLACE TABLE %s (%s)", destination->table,
                               definitions)
                    : columns_adapt(bucket->job, side, destination->table, &columns, rows, err));
    destination->is_fresh = false;
    int64_t count = 0;
    ok = ok && side_run(side, err, "INSERT INTO %s BY NAME %s", destination->table, query) &&
         side_count(side, STAGE, &count, err);
    job_advance(bucket->job, count);
    free(rows);
    free(query);
    free(definitions);
    columns_free(&columns);
    return ok;
}

static bool consider(struct bucket *bucket, const json_t *object, struct error *err)
{
    const char *key = field_text(object, "key");
    const char *etag = field_text(object, "etag");
    if (text_equal(strrchr(key, '/'), "/") || !path_matches(bucket->path, key))
        return true;
    if (field_is_set(bucket->loaded, key)) {
        bucket->changed += !text_equal(field_text(bucket->loaded, key), etag);
        return true;
    }
    json_object_set_new(bucket->loaded, key, json_string(etag));
    return (stage(bucket, object, err) && store_staged(bucket, err) &&
            side_run(&bucket->destination.side, err, "INSERT INTO %s VALUES (%L, %L, %L)",
                     bucket->ledger, bucket->job->id, key, etag)) ||
           error_prefix(err, "object \"%s\"", key);
}

static bool open_ledger(struct bucket *bucket, struct error *err)
{
    struct side *side = &bucket->destination.side;
    const char *id = bucket->job->id;
    json_auto_t *place = json_copy(json_object_get(bucket->job->settings, "destination"));
    json_object_set_new(place, "table_name", json_string(LEDGER));
    bucket->ledger = side_name_table(side, place);
    if (!side_run(side, err, "CREATE TABLE IF NOT EXISTS %s (dataset UUID, key TEXT, etag TEXT)",
                  bucket->ledger))
        return false;
    if (bucket->destination.is_fresh)
        return side_run(side, err, "DELETE FROM %s WHERE dataset = %L", bucket->ledger, id);
    json_auto_t *rows =
        side_query(side, err, "SELECT key, etag FROM %s WHERE dataset = %L", bucket->ledger, id);
    for (size_t i = 0; i < json_array_size(rows); i++)
        json_object_set_new(bucket->loaded, cell(rows, i, 0), json_string(cell(rows, i, 1)));
    return rows != NULL;
}

static bool consider_all(struct bucket *bucket, struct error *err)
{
    char *prefix = memory_copy(bucket->path, strcspn(bucket->path, "*?[\\"));
    json_auto_t *page = NULL;
    bool ok;
    do {
        json_t *next = s3_list(bucket->s3, prefix, field_text(page, "next"), err);
        json_decref(page);
        ok = (page = next) != NULL;
        size_t i;
        const json_t *object;
        json_array_foreach (json_object_get(page, "objects"), i, object)
            ok = ok && consider(bucket, object, err);
    } while (ok && field_is_set(page, "next"));
    free(prefix);
    return ok;
}

static bool pull(struct bucket *bucket, struct error *err)
{
    if (!destination_open(&bucket->destination, bucket->job, err) || !open_ledger(bucket, err) ||
        !consider_all(bucket, err))
        return false;
    if (bucket->destination.is_fresh)
        return error_set(err, SQLSTATE_UNDEFINED_OBJECT, "no object matches \"%s\"", bucket->path);
    if (bucket->changed > 0)
        job_note(bucket->job, "%zu of the loaded objects changed; a full refresh reads them again",
                 bucket->changed);
    return destination_commit(&bucket->destination, bucket->job, err);
}

bool bucket_run(struct job *job, struct error *err)
{
    json_auto_t *loaded = json_object();
    struct bucket bucket = {job,
                            .path = field_text(json_object_get(job->settings, "options"), "path"),
                            .loaded = loaded};
    bool ok =
        open_bucket(&bucket, err) && (text_equal(job->kind, "connection") ? check(&bucket, err)
                                      : text_equal(job->kind, "dataset")  ? pull(&bucket, err)
                                                                          : push(&bucket, err));
    free(bucket.ledger);
    destination_close(&bucket.destination);
    client_close(bucket.client);
    s3_close(bucket.s3);
    return ok;
}
