/* Exports and imports. The duckling serves no session and is killed afterwards, so nothing is
 * detached or given back. The copy is attached under the database's own name, which a default such
 * as nextval('shop.ids') may use. */
#include <fcntl.h>
#include <unistd.h>

#include "base/field.h"
#include "base/file.h"
#include "shim/shim.h"
#include "sql/quote.h"
#include "store/volume.h"
#include "workspace/attach.h"
#include "workspace/gateway.h"
#include "workspace/transcribe.h"

/* With a `storage_version` it is created, and otherwise only read. */
static bool attach_lent_file(const char *name, const char *storage_version, struct error *err)
{
    struct buffer sql = {0};
    buffer_add_text(&sql, "ATTACH '" SHIM_LENT "' AS ");
    sql_add_name(&sql, name);
    buffer_add_text(&sql, " (TYPE duckdb, ");
    if (storage_version) {
        buffer_add_text(&sql, "RECOVERY_MODE 'no_wal_writes', STORAGE_VERSION ");
        sql_add_string(&sql, storage_version);
    } else {
        buffer_add_text(&sql, "READ_ONLY");
    }
    buffer_add_text(&sql, ")");
    bool ok = attach_run("USE", SYSTEM_DATABASE, buffer_text(&sql), err);
    buffer_free(&sql);
    return ok;
}

/* Only a checkpoint writes to it. */
static bool lend_empty_wal(struct error *err)
{
    int fd = shim_open_scratch(err);
    shim_lend(fd, true);
    return fd >= 0;
}

bool workspace_export(const struct message *order, struct error *err)
{
    const char *name = field_text(order->body, "name");
    struct id original = id_new();
    struct attach attach;
    return gateway_open_volume(NULL, order, false, &attach, err) &&
           attach_mount(&attach, original.text, err) &&
           (!field_flag(order->body, "portable") ||
            transcribe_check_portable(original.text, err)) &&
           lend_empty_wal(err) &&
           attach_lent_file(name, field_text(order->body, "storage_version"), err) &&
           transcribe(original.text, name, err);
}

/* DuckDB takes a WAL that does not start with a version entry for one that a crash has torn, and
 * skips all of it without a word. */
static bool check_lent_wal(struct error *err)
{
    static const char version_entry[] = {100, 0, 98};
    char start[sizeof version_entry];
    int fd = open(SHIM_LENT ".wal", O_RDONLY | O_CLOEXEC);
    bool ok = fd < 0 || (read(fd, start, sizeof start) == sizeof start &&
                         memcmp(start, version_entry, sizeof start) == 0);
    file_close(&fd);
    return ok || error_set(err, SQLSTATE_DATA_CORRUPTED, "its WAL is damaged, or not DuckDB's");
}

bool workspace_import(const struct message *order, struct error *err)
{
    const char *name = field_text(order->body, "name");
    struct id original = id_new();
    struct attach attach;
    return check_lent_wal(err) && attach_lent_file(original.text, NULL, err) &&
           gateway_open_draft(order, &attach, err) && attach_mount(&attach, name, err) &&
           transcribe(original.text, name, err) && volume_tidy(attach.volume, err) &&
           gateway_publish_draft(&attach, err);
}
