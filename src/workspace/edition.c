#include "workspace/edition.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/text.h"
#include "workspace/state.h"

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
