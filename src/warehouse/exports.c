#include "warehouse/exports.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "config/config.h"
#include "depot/files.h"
#include "net/url.h"
#include "warehouse/errands.h"
#include "warehouse/sources.h"

#define PORTABLE_VERSION "v1.4.0"
#define NEWEST_VERSION   "v2.0.0"
#define MOST_EXPORTS     1000 /* of one account */
#define STORING_TIME     HOUR /* for which the row of an export that is not offered yet lasts */

struct wish {
    struct id account_id;
    struct id source_id;
    struct snapshot snapshot;
    const char *version;
    char name[NAME_MAX_BYTES + sizeof ".duckdb"]; /* DuckDB names an attached URL after it */
    char content[256];                            /* the snapshot and the version, as text */
};

void exports_expire(struct warehouse *warehouse)
{
    struct catalog *catalog = catalog_borrow(warehouse->catalogs);
    const json_t *expired =
        catalog_rows(catalog, "SELECT id FROM exports WHERE expires_at <= $1", "I", clock_wall());
    for (size_t i = 0; i < json_array_size(expired); i++) {
        struct id id = field_id(json_array_get(expired, i), "id");
        unlinkat(warehouse->exports_fd, id.text, 0);
        catalog_run(catalog, "DELETE FROM exports WHERE id = $1", "i", &id);
    }
    catalog_return(catalog);
}

/* One machine's files were never synced. */
void exports_remove_old(struct warehouse *warehouse)
{
    file_prune_folder(warehouse->exports_fd, NULL, NULL);
    if (warehouse->cluster)
        return;
    struct catalog *catalog = catalog_borrow(warehouse->catalogs);
    catalog_run(catalog, "DELETE FROM exports", "");
    catalog_return(catalog);
}

/* Makes the export last for a full lifetime from now, and the call's result. Returns false if it
 * has gone. */
static bool offer(struct call *call, const struct wish *wish, const struct id *id, int64_t bytes,
                  bool cached)
{
    int64_t now = clock_wall();
    int64_t expires_at = now + call->warehouse->config->export_ttl;
    if (!catalog_run(call->catalog,
                     "UPDATE exports SET content = $2, expires_at = $3 "
                     "WHERE id = $1 AND expires_at > $4",
                     "isII", id, wish->content, expires_at, now))
        return false;
    struct buffer path = {0};
    buffer_printf(&path, "/v1/exports/%s/", id->text);
    url_encode(&path, wish->name);
    call->result = json_pack("{s:s, s:I, s:s, s:s, s:b}", "path", buffer_text(&path), "bytes",
                             (json_int_t)bytes, "storage_version", wish->version, "expires_at",
                             clock_format(expires_at).text, "cached", cached);
    buffer_free(&path);
    return true;
}

/* Offers what is wished for, if the account has it. */
static bool offer_cached(struct call *call, const struct wish *wish)
{
    const json_t *same =
        catalog_row(call->catalog,
                    "SELECT id, bytes FROM exports WHERE account_id = $1 AND source_id = $2 "
                    "AND name = $3 AND content = $4 ORDER BY expires_at DESC",
                    "iiss", &wish->account_id, &wish->source_id, wish->name, wish->content);
    struct id id = field_id(same, "id");
    return same && offer(call, wish, &id, field_integer(same, "bytes"), true);
}

/* What is left of the account's budget. */
static int64_t measure_room(struct call *call, const struct wish *wish)
{
    exports_expire(call->warehouse);
    const json_t *used = catalog_row(
        call->catalog,
        "SELECT count(*) AS count, sum(bytes) AS bytes FROM exports WHERE account_id = $1", "i",
        &wish->account_id);
    return field_integer(used, "count") < MOST_EXPORTS
               ? call->warehouse->config->max_exports - field_integer(used, "bytes")
               : 0;
}

static bool refuse_budget(const struct call *call, struct error *err)
{
    error_set(err, SQLSTATE_CONFIGURED_LIMIT,
              "an account's exports cannot be more than %d, or take more than %" PRId64 " bytes",
              MOST_EXPORTS, call->warehouse->config->max_exports);
    return error_hint(err, "Wait for earlier ones to expire, or have --max-exports raised.");
}

static bool write_file(struct errand *errand, const struct wish *wish, struct error *err)
{
    struct call *call = errand->call;
    int64_t room = measure_room(call, wish);
    if (room <= 0)
        return refuse_budget(call, err);
    const json_t *database = catalog_row(call->catalog, "SELECT name FROM databases WHERE id = $1",
                                         "i", &errand->database_id);
    json_t *order = json_pack("{s:s, s:s, s:b}", "name", field_text_or(database, "name", "export"),
                              "storage_version", wish->version, "portable",
                              text_equal(wish->version, PORTABLE_VERSION));
    return errand_run(errand, "export", order, room, err) ||
           (error_is(err, SQLSTATE_CONFIGURED_LIMIT) && refuse_budget(call, err));
}

static bool keep(struct call *call, const struct wish *wish, const struct id *id, int fd,
                 struct error *err)
{
    struct depot *depot = depot_of(call->warehouse->objects);
    int64_t bytes = lseek(fd, 0, SEEK_END);
    catalog_run(call->catalog,
                "INSERT INTO exports (id, account_id, source_id, name, bytes, expires_at) "
                "VALUES ($1, $2, $3, $4, $5, $6)",
                "iiisII", id, &wish->account_id, &wish->source_id, wish->name, bytes,
                clock_wall() + STORING_TIME);
    bool is_stored = catalog_ok(call->catalog, err) &&
                     (!depot || depot_put_file(depot, id, fd, (uint64_t)bytes, err));
    if (is_stored && offer(call, wish, id, bytes, false))
        return true;
    catalog_run(call->catalog, "DELETE FROM exports WHERE id = $1", "i", id);
    return is_stored && catalog_ok(call->catalog, err) &&
           error_set(err, SQLSTATE_IO_ERROR, "it took too long to store");
}

/* Those who asked for the same at the same time find it made when their turn comes. */
static bool make(struct call *call, const json_t *source, const struct wish *wish,
                 struct error *err)
{
    int folder = call->warehouse->exports_fd;
    struct id id = id_new();
    struct errand errand = {call,
                            openat(folder, id.text, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600),
                            .wal_fd = -1,
                            .source_id = wish->source_id,
                            .database_id = field_id(source, "database_id"),
                            .snapshot = wish->snapshot};
    if (errand.file_fd < 0)
        return error_set_errno(err, errno, "could not create its file");
    bool ok = errand_begin(&errand, err);
    bool is_new =
        ok && !offer_cached(call, wish) &&
        (ok = write_file(&errand, wish, err) && keep(call, wish, &id, errand.file_fd, err));
    errand_end(&errand);
    close(errand.file_fd);
    if (!is_new || call->warehouse->cluster)
        unlinkat(folder, id.text, 0);
    return ok;
}

static bool check_token(const struct principal *who, struct error *err)
{
    if (who->is_duckling)
        return deny(err, "this cannot be done from a query");
    return !field_is_set(who->limits, "max_rows") ||
           deny(err, "a token with a row limit cannot export");
}

static bool read_snapshot(struct call *call, const json_t *source, struct wish *wish,
                          struct error *err)
{
    if (!source_read(call->warehouse, call->catalog, source, 0, &wish->snapshot, NULL, err))
        return false;
    const struct wal_prefix *wals = wish->snapshot.wals;
    text_write(wish->content, sizeof wish->content, "%s %s %" PRIu64 " %s %" PRIu64 " %s",
               wish->snapshot.map.text, wals[WAL_MAIN].object.text, wals[WAL_MAIN].length,
               wals[WAL_CHECKPOINT].object.text, wals[WAL_CHECKPOINT].length, wish->version);
    return true;
}

bool exports_create(struct call *call, struct error *err)
{
    const char *alias;
    const char *version = PORTABLE_VERSION;
    if (!check_token(call->who, err) ||
        !call_unpack(call, err, "{s:s, s?s !}", "database", &alias, "storage_version", &version))
        return false;
    if (!text_equal(version, PORTABLE_VERSION) && !text_equal(version, NEWEST_VERSION))
        return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE,
                         "the storage version must be " PORTABLE_VERSION " or " NEWEST_VERSION);

    const json_t *source = sources_find(call->catalog, call->scope, alias, err);
    if (!source)
        return false;
    struct wish wish = {call->scope->account_id, field_id(source, "source_id"), .version = version};
    text_write(wish.name, sizeof wish.name, "%s.duckdb", field_text(source, "alias"));
    if (read_snapshot(call, source, &wish, err) &&
        (offer_cached(call, &wish) || make(call, source, &wish, err)))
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
    *file = (struct export_file){id_parse(id), .fd = -1};
    if (!check_token(who, err))
        return false;
    struct catalog *catalog = catalog_borrow(warehouse->catalogs);
    const json_t *row = catalog_row(catalog,
                                    "SELECT name, source_id, bytes FROM exports WHERE id = $1 "
                                    "AND account_id = $2 AND expires_at > $3",
                                    "iiI", &file->id, &who->scope.account_id, clock_wall());
    file->source_id = field_id(row, "source_id");
    file->size = (uint64_t)field_integer(row, "bytes");
    bool ok = catalog_ok(catalog, err) &&
              ((row && text_equal(field_text(row, "name"), name)) || refuse_missing(err));
    catalog_return(catalog);
    if (ok && !warehouse->cluster &&
        (file->fd = openat(warehouse->exports_fd, file->id.text, O_RDONLY | O_CLOEXEC)) < 0)
        return errno == ENOENT ? refuse_missing(err)
                               : error_set_errno(err, errno, "could not open the export");
    return ok && exports_check(warehouse, who, file, err);
}

ssize_t exports_read(struct warehouse *warehouse, struct export_file *file, void *bytes,
                     size_t size, uint64_t offset, uint64_t end)
{
    size = MIN(size, end - offset);
    if (file->fd >= 0)
        return pread(file->fd, bytes, size, (off_t)offset);

    if (offset - file->fetched_from >= file->fetched.length) {
        struct error err;
        file->fetched.length = 0;
        file->fetched_from = offset;
        if (!depot_read_file(depot_of(warehouse->objects), &file->id, offset, end - offset,
                             &file->fetched, &err)) {
            log_error("could not read an export", &err, "{}");
            return -1;
        }
    }
    size_t skip = offset - file->fetched_from;
    size = MIN(size, file->fetched.length - skip);
    memcpy(bytes, file->fetched.data + skip, size);
    return (ssize_t)size;
}

void exports_close(struct export_file *file)
{
    file_close(&file->fd);
    buffer_free(&file->fetched);
}
