/* A guest's arrival and departure. */
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "engine/engine.h"
#include "sql/quote.h"
#include "workspace/state.h"

#define DEFAULT_DATABASE "my_db"

struct guest *guest_arrive(int32_t process_id, int fd)
{
    struct guest *guest = memory_new(1, sizeof *guest);
    guest->process_id = process_id;
    guest->fd = fd;
    workspace_lock();
    HASH_ADD(hh, workspace.guests, process_id, sizeof process_id, guest);
    workspace_unlock();
    return guest;
}

static const struct database *find_default(void)
{
    const struct database *database = sources_find(DEFAULT_DATABASE, strlen(DEFAULT_DATABASE));
    for (const struct database *each = workspace.databases; !database && each; each = each->hh.next)
        database = id_is_set(&each->source) ? each : NULL;
    return database;
}

/* The result lasts for ever. */
static const char *resolve(const char *name, struct error *err)
{
    workspace_lock();
    const struct database *database = NULL;
    bool is_known = !*name || sources_find(name, strlen(name));
    bool ok = is_known ? sources_update(err) : sources_relist(err);
    if (ok)
        database = *name ? sources_find(name, strlen(name)) : find_default();
    workspace_unlock();

    if (database)
        return database->alias;
    if (ok && (!*name || strcasecmp(name, SYSTEM_DATABASE) == 0))
        return SYSTEM_DATABASE;
    if (ok) {
        error_set(err, SQLSTATE_UNDEFINED_DATABASE, "database \"%s\" does not exist", name);
        error_hint(err, "Connect to \"md:\" for the account's default database.");
    }
    return NULL;
}

static bool guard(void *guest, struct statement *statement, const struct arguments *arguments,
                  struct error *err)
{
    return views_check(guest, statement, err) &&
           (!guest_is_confined(guest) || confine_check(guest, statement, arguments, err));
}

bool guest_connect(struct guest *guest, const char *database, struct error *err)
{
    const char *alias = resolve(database, err);
    if (!alias || !(guest->connection = connection_open(err)))
        return false;
    connection_set_guard(guest->connection, guard, guest);

    struct buffer name = {0};
    sql_add_name(&name, alias);
    struct visit visit = {.sql = lexer_of(name.data, name.length), .max_staleness = SECOND};
    bool ok = guest_enter(guest, &visit, err);
    while (ok && !connection_use(guest->connection, alias, err))
        ok = guest_mend(guest, NULL, NULL, err);
    guest_leave(guest, 0);
    buffer_free(&name);
    return ok;
}

void guest_depart(struct guest *guest)
{
    connection_close(guest->connection);
    workspace_lock();
    HASH_DEL(workspace.guests, guest);
    workspace_announce();
    workspace_unlock();
    close(guest->fd);
    free(guest->uses);
    free(guest);
}

const struct tenant *guest_tenant(const struct guest *guest UNUSED)
{
    return workspace.tenant;
}

struct connection *guest_connection(struct guest *guest)
{
    return guest->connection;
}
