#include "workspace/attach.h"

#include "base/log.h"
#include "engine/engine.h"
#include "shim/shim.h"
#include "sql/quote.h"
#include "store/volume.h"

bool attach_mount(struct attach *attach, const char *alias, struct error *err)
{
    enum attach_mode mode = ATTACH_WRITABLE;
    if (!attach->writable)
        mode =
            attach->is_whole && volume_can_map(attach->volume) ? ATTACH_MAPPED : ATTACH_READ_ONLY;
    attach->mount = shim_mount(attach->volume);
    bool ok = engine_attach(alias, mount_path(attach->mount), mode, err);
    mount_seal(attach->mount);
    return ok;
}

void attach_detach(const char *alias)
{
    struct error err;
    if (!engine_detach(alias, &err)) {
        log_error("could not detach a database", &err, "{}");
        abort();
    }
}

void attach_release(struct attach *attach)
{
    if (attach->mount)
        mount_release(attach->mount);
    volume_release(attach->volume);
    *attach = (struct attach){0};
}

bool attach_run(const char *verb, const char *alias, const char *more_sql, struct error *err)
{
    struct buffer sql = {0};
    buffer_printf(&sql, "%s ", verb);
    sql_add_name(&sql, alias);
    buffer_printf(&sql, ";\n%s", more_sql);

    struct connection *connection = connection_open(err);
    bool ok = connection && connection_run(connection, buffer_text(&sql), NULL, err);
    connection_close(connection);
    buffer_free(&sql);
    return ok;
}
