/* Which databases the account has, and what happens when it loses one. */
#include <ctype.h>

#include "base/clock.h"
#include "base/field.h"
#include "base/memory.h"
#include "base/text.h"
#include "sql/quote.h"
#include "workspace/gateway.h"

#define NAME_SIZE 256

/* How long interrupted writers get to stop by themselves. A fence in the middle of a checkpoint
 * is safe, but ends the duckling. */
#define WRITER_GRACE (2 * SECOND)

/* How long statements that may have nothing to do with a revoked database get to prove it. */
#define BYSTANDER_GRACE (500 * MILLISECOND)

static struct database *find_name(const char *name, size_t length, char key[NAME_SIZE])
{
    if (length >= NAME_SIZE)
        return NULL;
    for (size_t i = 0; i < length; i++)
        key[i] = (char)tolower((unsigned char)name[i]);
    key[length] = '\0';
    struct database *database;
    HASH_FIND(hh, workspace.databases, key, length, database);
    return database;
}

struct database *sources_find(const char *name, size_t length)
{
    char key[NAME_SIZE];
    struct database *database = find_name(name, length, key);
    return database && id_is_set(&database->source) ? database : NULL;
}

static struct database *find_or_add(const char *alias)
{
    char key[NAME_SIZE] = "";
    struct database *database = find_name(alias, strlen(alias), key);
    if (!database) {
        database = memory_new(1, sizeof *database);
        database->key = text_copy(key);
        database->alias = text_copy(alias);
        HASH_ADD_STR(workspace.databases, key, database);
    }
    return database;
}

static bool doom_writers(const struct database *database, const struct error *why)
{
    bool any_running = false;
    for (struct guest *guest = workspace.guests; guest; guest = guest->hh.next) {
        const struct use *use = guest_find_use(guest, database);
        if (use && use->written) {
            guest_doom(guest, why);
            any_running |= guest->running;
        }
    }
    return any_running;
}

static struct error explain_loss(const struct database *database)
{
    struct error why;
    error_set(&why, SQLSTATE_INSUFFICIENT_PRIVILEGE,
              "database \"%s\" was dropped, detached or revoked", database->alias);
    return why;
}

/* A transaction goes on finding a detached database by name if, and only if, it has it open. */
void guest_settle_suspicion(struct guest *guest)
{
    const struct database *database = guest->suspect;
    guest->suspect = NULL;
    if (database->volumes == 0)
        return;
    struct buffer sql = {0};
    buffer_add_text(&sql, "SHOW TABLES FROM ");
    sql_add_name(&sql, database->alias);
    buffer_add_text(&sql, ".main");

    workspace_unlock();
    struct error err;
    bool is_clear =
        !connection_run(guest->connection, buffer_text(&sql), NULL, &err) &&
        (error_is(&err, SQLSTATE_UNDEFINED_DATABASE) || error_is(&err, SQLSTATE_UNDEFINED_SCHEMA));
    buffer_free(&sql);
    workspace_lock();
    struct error why = explain_loss(database);
    if (!is_clear)
        guest_doom(guest, &why);
}

static bool has_running_suspect(const struct database *database)
{
    const struct guest *guest = workspace.guests;
    while (guest && !(guest->suspect == database && guest->running))
        guest = guest->hh.next;
    return guest && database->volumes > 0;
}

/* A view can reach a database that a statement does not name, so while DuckDB has it open anyone
 * may be reading it. An open transaction is examined before it goes on. A running statement cannot
 * be, and is spared only if the database closes, or if it ends, soon. Rows that were set aside may
 * be from anywhere. Owners hide nothing from themselves, so their drop spares all bystanders. */
static void doom_readers(const struct database *database, const struct error *why)
{
    for (struct guest *guest = workspace.guests; guest; guest = guest->hh.next) {
        if (database->is_owner && !guest_find_use(guest, database))
            continue;
        bool may_have_it = database->volumes > 0 && (guest->visiting || guest->holds);
        if ((guest->holds & GUEST_HOLDS_ROWS) ||
            (guest->running && guest_find_use(guest, database)) ||
            (may_have_it && guest->suspect && guest->suspect != database &&
             guest->suspect->volumes > 0))
            guest_doom(guest, why);
        else if (may_have_it)
            guest->suspect = database;
    }

    int64_t deadline = clock_steady() + BYSTANDER_GRACE;
    while (has_running_suspect(database) && workspace_wait(deadline))
        continue;
    for (struct guest *guest = workspace.guests; guest; guest = guest->hh.next) {
        if (guest->suspect == database &&
            ((guest->running && database->volumes > 0) || (guest->holds & GUEST_HOLDS_ROWS)))
            guest_doom(guest, why);
    }
}

static void set_schemas(struct database *database, json_t *schemas)
{
    workspace.confined += (size_t)((schemas != NULL) - (database->schemas != NULL));
    json_decref(database->schemas);
    database->schemas = json_incref(schemas);
}

static void withdraw(struct database *database, bool still_readable)
{
    struct error why = explain_loss(database);
    if (still_readable)
        error_set(&why, SQLSTATE_INSUFFICIENT_PRIVILEGE,
                  "permission to write database \"%s\" was revoked", database->alias);
    database->may_write = false;
    if (!still_readable)
        database->source = (struct id){0};

    database_seize(database);
    int64_t deadline = clock_steady() + WRITER_GRACE;
    while (database->attach.writable && doom_writers(database, &why) && workspace_wait(deadline))
        continue;
    if (!still_readable || database->attach.writable)
        database_detach(database);
    if (!still_readable && database->was_attached)
        doom_readers(database, &why);
    database->was_attached &= still_readable;
    set_schemas(database, NULL);
    database_let_go(database);
}

/* NULL stands for every schema. */
static bool covers(const json_t *schemas, const json_t *others)
{
    size_t found = 0;
    for (size_t i = 0; i < json_array_size(schemas); i++) /* both are in the same order */
        found += json_equal(json_array_get(schemas, i), json_array_get(others, found));
    return !schemas || (others && found == json_array_size(others));
}

static void apply(const json_t *entry)
{
    const char *alias = field_text_or(entry, "alias", "");
    struct database *database = find_or_add(alias);
    struct id source = field_id(entry, "source");
    bool same = id_equal(&source, &database->source) && text_equal(alias, database->alias);
    json_t *schemas = json_object_get(entry, "schemas");
    bool writes_less = database->may_write &&
                       (!field_flag(entry, "may_write") || !covers(schemas, database->schemas));
    if (id_is_set(&database->source) && (!same || writes_less))
        withdraw(database, same);

    if (!same) /* it can differ only in letter case, so the length stays */
        memcpy(database->alias, alias, strlen(database->alias));
    database->source = source;
    database->may_write = field_flag(entry, "may_write");
    database->is_owner = field_flag(entry, "is_owner");
    database->is_derived = field_flag(entry, "is_derived");
    set_schemas(database, schemas);
    database->listed = true;
}

static bool list(struct error *err)
{
    workspace.listing = true;
    workspace.sources_known = true;
    workspace_unlock();
    struct message reply = MESSAGE_EMPTY;
    bool ok = gateway_call("list_sources", MESSAGE_EMPTY, &reply, err);
    workspace_lock();

    size_t i;
    const json_t *entry;
    json_array_foreach (json_object_get(reply.body, "sources"), i, entry)
        apply(entry);
    for (struct database *each = workspace.databases; ok && each; each = each->hh.next) {
        if (!each->listed && id_is_set(&each->source))
            withdraw(each, false);
        each->listed = false;
    }
    if (ok)
        workspace.has_quota = field_flag(reply.body, "has_quota");
    message_clear(&reply);
    workspace.sources_known &= ok;
    workspace.listing = false;
    workspace_announce();
    return ok;
}

bool sources_update(struct error *err)
{
    while (workspace.listing)
        workspace_wait(FOR_EVER);
    return workspace.sources_known || list(err);
}

bool sources_relist(struct error *err)
{
    workspace.sources_known = false;
    return sources_update(err);
}

void workspace_note_new_sources(void)
{
    workspace_lock();
    workspace.sources_known = false;
    workspace_unlock();
}

bool workspace_list_sources(struct error *err)
{
    workspace_lock();
    bool ok = sources_relist(err);
    workspace_unlock();
    return ok;
}
