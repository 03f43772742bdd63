#include "workspace/edition.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/text.h"
#include "ipc/channel.h"
#include "workspace/state.h"

/* Held while the gateway is told, so that it hears of changes in order and before their commits. */
static pthread_mutex_t defining = PTHREAD_MUTEX_INITIALIZER;
static size_t definers;
static uint64_t definitions_made = 1;
static _Atomic uint64_t definitions_version = 1;
static _Atomic uint64_t definers_ended;

static void count_definer(bool begins)
{
    pthread_mutex_lock(&defining);
    definers += begins ? 1 : (size_t)-1;
    definers_ended += !begins;
    definitions_version = definers > 0 ? 0 : ++definitions_made;
    channel_notify(workspace.gateway, "definitions",
                   message_pack("{s:I}", "version", (json_int_t)definitions_version));
    pthread_mutex_unlock(&defining);
}

void editions_begin_defining(void)
{
    count_definer(true);
}

void editions_end_defining(void)
{
    count_definer(false);
}

uint64_t editions_definitions_version(void)
{
    return definitions_version;
}

uint64_t editions_definers_ended(void)
{
    return definers_ended;
}

static void identify(const struct attach *attach, struct edition *edition)
{
    const struct snapshot *snapshot = &attach->snapshot;
    const struct wal_prefix *wals = snapshot->wals;
    if (attach->writable)
        text_write(edition->identity, sizeof edition->identity, "hold %" PRId64, attach->hold);
    else
        text_write(edition->identity, sizeof edition->identity, "%s %s %" PRIu64 " %s %" PRIu64,
                   snapshot->map.text, wals[WAL_MAIN].object.text, wals[WAL_MAIN].length,
                   wals[WAL_CHECKPOINT].object.text, wals[WAL_CHECKPOINT].length);
    text_write(edition->definitions, sizeof edition->definitions, "%s",
               *attach->definitions ? attach->definitions : edition->identity);
}

enum edition_search guest_find_edition(struct guest *guest, const char *name,
                                       struct edition *edition)
{
    workspace_lock();
    struct database *database = sources_find(name, strlen(name));
    struct error ignored;
    bool attached =
        database && (database->attach.volume ||
                     database_ensure(database, guest->visit.max_staleness, WANT_TO_READ, &ignored));
    if (attached) {
        const struct attach *attach = &database->attach;
        *edition = (struct edition){
            .database = database,
            .alias = database->alias,
            .hold = attach->hold,
            .writable = attach->writable,
            .blank = !attach->writable && !id_is_set(&attach->snapshot.map),
            .has_elders = database->volumes > 1,
        };
        identify(attach, edition);
    }
    workspace_unlock();

    if (attached)
        return EDITION_FOUND;
    return database ? EDITION_UNSURE : EDITION_NO_SUCH_DATABASE;
}

char *editions_stamp(const char *name)
{
    struct buffer stamp = {0};
    workspace_lock();
    const struct database *database = sources_find(name, strlen(name));
    if (database && database->attach.volume) {
        struct edition edition;
        identify(&database->attach, &edition);
        buffer_printf(&stamp, "%s %s %" PRIu64, database->source.text, edition.definitions,
                      definers_ended);
        /* A view has no known columns until the databases that it reads are attached. */
        for (const struct database *each = workspace.databases; each; each = each->hh.next)
            buffer_add_text(&stamp, each->attach.volume ? "+" : "-");
    }
    workspace_unlock();
    return stamp.length > 0 ? buffer_text(&stamp) : NULL;
}

bool guest_confirm_editions(struct guest *guest, const struct edition *editions, size_t count)
{
    workspace_lock();
    bool current = true;
    for (const struct edition *edition = editions; edition < editions + count; edition++)
        current &= edition->database->attach.hold == edition->hold && !edition->database->replacing;
    guest->disturbed_at = 0;
    workspace_unlock();
    return current;
}

bool guest_editions_lasted(struct guest *guest, int64_t until)
{
    workspace_lock();
    bool lasted = guest->disturbed_at == 0 || guest->disturbed_at > until;
    workspace_unlock();
    return lasted;
}

void editions_disturb(void)
{
    int64_t now = clock_steady();
    for (struct guest *guest = workspace.guests; guest; guest = guest->hh.next) {
        if (guest->disturbed_at == 0)
            guest->disturbed_at = now;
    }
}
