/* Which databases the account has, and what happens when it loses one. */
#include <ctype.h>

#include "base/clock.h"
#include "base/field.h"
#include "base/memory.h"
#include "base/text.h"
#include "workspace/gateway.h"

#define NAME_SIZE 256

/* How long interrupted writers get to stop by themselves. A fence in the middle of a checkpoint
 * is safe, but ends the duckling. */
#define WRITER_GRACE (2 * SECOND)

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

/* A view can reach a database that the statement does not name. So if DuckDB still has the
 * database open, anyone who is at work may be reading it; and rows set aside may be from it. */
static void doom_readers(const struct database *database, const struct error *why)
{
    for (struct guest *guest = workspace.guests; guest; guest = guest->hh.next) {
        bool at_work = guest->running || guest->holds;
        if ((at_work && database->volumes > 0) || (guest->holds & GUEST_HOLDS_ROWS) ||
            (guest->running && guest_find_use(guest, database)))
            guest_doom(guest, why);
    }
}

static void withdraw(struct database *database, bool still_readable)
{
    struct error why;
    error_set(&why, SQLSTATE_INSUFFICIENT_PRIVILEGE,
              still_readable ? "permission to write database \"%s\" was revoked"
                             : "database \"%s\" was dropped, detached or revoked",
              database->alias);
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
    database_let_go(database);
}

static void apply(const json_t *entry)
{
    const char *alias = field_text_or(entry, "alias", "");
    struct database *database = find_or_add(alias);
    struct id source = field_id(entry, "source");
    bool same = id_equal(&source, &database->source) && text_equal(alias, database->alias);
    if (id_is_set(&database->source) &&
        (!same || (database->may_write && !field_flag(entry, "may_write"))))
        withdraw(database, same);

    if (!same) /* it can differ only in letter case, so the length stays */
        memcpy(database->alias, alias, strlen(database->alias));
    database->source = source;
    database->may_write = field_flag(entry, "may_write");
    database->is_owner = field_flag(entry, "is_owner");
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

void workspace_note_new_sources(void)
{
    workspace_lock();
    workspace.sources_known = false;
    workspace_unlock();
}

bool workspace_list_sources(struct error *err)
{
    workspace_lock();
    workspace.sources_known = false;
    bool ok = sources_update(err);
    workspace_unlock();
    return ok;
}
