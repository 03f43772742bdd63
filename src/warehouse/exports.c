#include "warehouse/exports.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "config/config.h"
#include "net/url.h"
#include "store/snapshot_json.h"
#include "warehouse/errands.h"
#include "warehouse/sources.h"

#define PORTABLE_VERSION "v1.4.0"
#define NEWEST_VERSION   "v2.0.0"
#define MOST_EXPORTS     1000 /* of one account; each takes a descriptor */

struct copy {
    struct id id;
    struct id account_id;
    struct snapshot snapshot;
    bool is_portable;
    char name[NAME_MAX_BYTES + sizeof ".duckdb"]; /* DuckDB names an attached URL after it */
    struct export_file file;
    int64_t expires_at;
    LIST_ENTRY(copy) link;
};

struct exports {
    pthread_mutex_t mutex;
    LIST_HEAD(, copy) all;
};

struct exports *exports_new(void)
{
    struct exports *exports = memory_new(1, sizeof *exports);
    pthread_mutex_init(&exports->mutex, NULL);
    return exports;
}

static void drop_expired(struct exports *exports, int64_t now)
{
    pthread_mutex_lock(&exports->mutex);
    for (struct copy *each = LIST_FIRST(&exports->all), *next; each; each = next) {
        next = LIST_NEXT(each, link);
        if (each->expires_at > now)
            continue;
        LIST_REMOVE(each, link);
        close(each->file.fd);
        free(each);
    }
    pthread_mutex_unlock(&exports->mutex);
}

void exports_expire(struct warehouse *warehouse)
{
    drop_expired(warehouse->exports, clock_wall());
}

void exports_free(struct exports *exports)
{
    if (exports)
        drop_expired(exports, INT64_MAX);
    free(exports);
}

static const char *storage_version_of(const struct copy *copy)
{
    return copy->is_portable ? PORTABLE_VERSION : NEWEST_VERSION;
}

/* Makes the export last for a full lifetime from now, and the call's result. Needs the lock. */
static void offer(struct call *call, struct copy *copy, bool cached)
{
    copy->expires_at = clock_wall() + call->warehouse->config->export_ttl;
    struct buffer path = {0};
    buffer_printf(&path, "/v1/exports/%s/", copy->id.text);
    url_encode(&path, copy->name);
    call->result =
        json_pack("{s:s, s:I, s:s, s:s, s:b}", "path", buffer_text(&path), "bytes",
                  (json_int_t)copy->file.size, "storage_version", storage_version_of(copy),
                  "expires_at", clock_format(copy->expires_at).text, "cached", cached);
    buffer_free(&path);
}

static bool is_same(const struct copy *left, const struct copy *right)
{
    return id_equal(&left->file.source_id, &right->file.source_id) &&
           snapshot_equal(&left->snapshot, &right->snapshot) &&
           left->is_portable == right->is_portable && text_equal(left->name, right->name);
}

/* Offers the account's equal of `wanted`, if it has one. Otherwise `*room` is what is left of its
 * budget. */
static bool offer_cached(struct call *call, const struct copy *wanted, int64_t *room)
{
    struct exports *exports = call->warehouse->exports;
    size_t count = 0;
    *room = call->warehouse->config->max_exports;
    exports_expire(call->warehouse);
    pthread_mutex_lock(&exports->mutex);
    struct copy *each;
    LIST_FOREACH (each, &exports->all, link) {
        if (!id_equal(&each->account_id, &wanted->account_id))
            continue;
        if (is_same(each, wanted)) {
            offer(call, each, true);
            break;
        }
        *room = ++count < MOST_EXPORTS ? *room - (int64_t)each->file.size : 0;
    }
    pthread_mutex_unlock(&exports->mutex);
    return each != NULL;
}

static bool refuse_budget(const struct call *call, struct error *err)
{
    error_set(err, SQLSTATE_CONFIGURED_LIMIT,
              "an account's exports cannot be more than %d, or take more than %" PRId64 " bytes",
              MOST_EXPORTS, call->warehouse->config->max_exports);
    return error_hint(err, "Wait for earlier ones to expire, or have --max-exports raised.");
}

static bool write_file(struct errand *errand, const struct copy *copy, int64_t room,
                       struct error *err)
{
    struct call *call = errand->call;
    if (room <= 0)
        return refuse_budget(call, err);
    const json_t *database = catalog_row(call->catalog, "SELECT name FROM databases WHERE id = $1",
                                         "i", &errand->database_id);
    json_t *order =
        json_pack("{s:s, s:s, s:b}", "name", field_text_or(database, "name", "export"),
                  "storage_version", storage_version_of(copy), "portable", copy->is_portable);
    return errand_run(errand, "export", order, room, err) ||
           (error_is(err, SQLSTATE_CONFIGURED_LIMIT) && refuse_budget(call, err));
}

static void keep(struct call *call, const struct copy *made, int fd)
{
    struct exports *exports = call->warehouse->exports;
    struct copy *copy = memory_new(1, sizeof *copy);
    *copy = *made;
    copy->id = id_new();
    copy->file.fd = fd;
    copy->file.size = (uint64_t)lseek(fd, 0, SEEK_END);
    pthread_mutex_lock(&exports->mutex);
    LIST_INSERT_HEAD(&exports->all, copy, link);
    offer(call, copy, false);
    pthread_mutex_unlock(&exports->mutex);
}

/* Those who asked for the same at the same time find it made when their turn comes. */
static bool make(struct call *call, const json_t *source, const struct copy *wanted,
                 struct error *err)
{
    struct errand errand = {call,
                            warehouse_open_scratch(call->warehouse, err),
                            .wal_fd = -1,
                            .source_id = wanted->file.source_id,
                            .database_id = field_id(source, "database_id"),
                            .snapshot = wanted->snapshot};
    if (errand.file_fd < 0)
        return false;
    int64_t room;
    bool ok = errand_begin(&errand, err);
    bool is_new =
        ok && !offer_cached(call, wanted, &room) && (ok = write_file(&errand, wanted, room, err));
    if (is_new)
        keep(call, wanted, errand.file_fd);
    errand_end(&errand);
    if (!is_new)
        close(errand.file_fd);
    return ok;
}

static bool check_token(const struct principal *who, struct error *err)
{
    if (who->is_duckling)
        return deny(err, "this cannot be done from a query");
    return !field_is_set(who->limits, "max_rows") ||
           deny(err, "a token with a row limit cannot export");
}

bool exports_create(struct call *call, struct error *err)
{
    const char *alias;
    const char *version = PORTABLE_VERSION;
    if (!check_token(call->who, err) ||
        !call_unpack(call, err, "{s:s, s?s !}", "database", &alias, "storage_version", &version))
        return false;
    struct copy wanted = {.account_id = call->scope->account_id,
                          .is_portable = text_equal(version, PORTABLE_VERSION)};
    if (!wanted.is_portable && !text_equal(version, NEWEST_VERSION))
        return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE,
                         "the storage version must be " PORTABLE_VERSION " or " NEWEST_VERSION);

    const json_t *source = sources_find(call->catalog, call->scope, alias, err);
    if (!source)
        return false;
    wanted.file.source_id = field_id(source, "source_id");
    text_write(wanted.name, sizeof wanted.name, "%s.duckdb", field_text(source, "alias"));
    int64_t room;
    if (source_read(call->warehouse, call->catalog, source, 0, &wanted.snapshot, NULL, err) &&
        (offer_cached(call, &wanted, &room) || make(call, source, &wanted, err)))
        return true;
    return error_prefix(err, "could not export database \"%s\"", alias);
}

static bool refuse_missing(struct error *err)
{
    error_set(err, SQLSTATE_UNDEFINED_OBJECT, "the export does not exist");
    return error_hint(err, "It may have expired. POST /v1/exports makes a new one.");
}

bool exports_check(struct warehouse *warehouse, const struct principal *who,
                   const struct export_file *file, struct error *err)
{
    struct catalog *catalog = catalog_borrow(warehouse->catalogs);
    bool ok = sources_find_id(catalog, &who->scope, &file->source_id, err) ||
              (catalog_ok(catalog, err) && refuse_missing(err));
    catalog_return(catalog);
    return ok;
}

bool exports_open(struct warehouse *warehouse, const struct principal *who, const char *id,
                  const char *name, struct export_file *file, struct error *err)
{
    file->fd = -1;
    if (!check_token(who, err))
        return false;
    struct exports *exports = warehouse->exports;
    pthread_mutex_lock(&exports->mutex);
    const struct copy *copy = LIST_FIRST(&exports->all);
    while (copy && !text_equal(copy->id.text, id))
        copy = LIST_NEXT(copy, link);
    bool ok = (copy && text_equal(copy->name, name) && copy->expires_at > clock_wall() &&
               id_equal(&copy->account_id, &who->scope.account_id)) ||
              refuse_missing(err);
    if (ok) {
        *file = copy->file;
        file->fd = dup(copy->file.fd);
        ok = file->fd >= 0 || error_set_errno(err, errno, "could not open the export");
    }
    pthread_mutex_unlock(&exports->mutex);
    return ok && exports_check(warehouse, who, file, err);
}
