/* A guest's arrival and departure. */
#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "engine/engine.h"
#include "sql/quote.h"
#include "workspace/state.h"

#define DEFAULT_DATABASE "my_db"

/* USE takes DuckDB as long as a query. So a guest that leaves opens a new connection to the same
 * database, which the next one finds ready. */
static struct {
    struct connection *connection;
    const char *database;
    bool is_being_made;
} spare;

struct guest *guest_arrive(int32_t process_id, int fd)
{
    struct guest *guest = memory_new(1, sizeof *guest);
    guest->process_id = process_id;
    guest->fd = fd;
    sem_init(&guest->bell, 0, 0);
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

static struct connection *take_spare(const char *alias)
{
    workspace_lock();
    struct connection *connection = spare.database == alias ? spare.connection : NULL;
    if (connection)
        spare.connection = NULL;
    workspace_unlock();
    return connection;
}

bool guest_connect(struct guest *guest, const char *database, struct error *err)
{
    const char *alias = resolve(database, err);
    if (!alias)
        return false;
    struct connection *ready = take_spare(alias);
    if (!(guest->connection = ready ? ready : connection_open(err)))
        return false;
    connection_set_guard(guest->connection, guard, guest);

    struct buffer name = {0};
    sql_add_name(&name, alias);
    struct visit visit = {.sql = lexer_of(name.data, name.length), .max_staleness = SECOND};
    bool ok = guest_enter(guest, &visit, err);
    bool is_there = ready && !in_force(&guest->attach_error);
    while (ok && !is_there && !connection_use(guest->connection, alias, err))
        ok = guest_mend(guest, NULL, NULL, err);
    guest->first_database = ok ? alias : NULL;
    guest_leave(guest, 0);
    buffer_free(&name);
    return ok;
}

static void remove_guest(struct guest *guest)
{
    connection_close(guest->connection);
    workspace_lock();
    HASH_DEL(workspace.guests, guest);
    workspace_announce();
    workspace_unlock();
    file_close(&guest->fd);
    free(guest->uses);
    free(guest);
}

/* Its visit names nothing, so that nothing is attached for it. */
static void make_spare(struct guest *maker, const char *alias)
{
    struct error err;
    maker->connection = connection_open(&err);
    bool ok = maker->connection && guest_enter(maker, &(struct visit){0}, &err) &&
              connection_use(maker->connection, alias, &err);
    guest_leave(maker, 0);

    workspace_lock();
    if (ok) {
        struct connection *unwanted = spare.connection;
        spare.connection = maker->connection;
        spare.database = alias;
        maker->connection = unwanted;
    }
    spare.is_being_made = false;
    workspace_unlock();
}

void guest_depart(struct guest *guest)
{
    const char *alias = guest->first_database;
    workspace_lock();
    bool makes = alias && !spare.is_being_made && !(spare.connection && spare.database == alias);
    spare.is_being_made |= makes;
    workspace_unlock();

    /* It arrives first, or workspace_stop() could take the workspace for empty. */
    struct guest *maker = makes ? guest_arrive(0, -1) : NULL;
    remove_guest(guest);
    if (maker) {
        make_spare(maker, alias);
        remove_guest(maker);
    }
}

const struct tenant *guest_tenant(const struct guest *guest UNUSED)
{
    return workspace.tenant;
}

struct connection *guest_connection(struct guest *guest)
{
    return guest->connection;
}
