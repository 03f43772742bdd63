/* Attaching one database, moving it on, and taking its lease. */
#include "base/clock.h"
#include "base/field.h"
#include "base/log.h"
#include "base/thread.h"
#include "engine/engine.h"
#include "ipc/channel.h"
#include "sql/quote.h"
#include "store/snapshot_json.h"
#include "store/volume.h"
#include "workspace/attach.h"
#include "workspace/gateway.h"

/* DuckDB counts commits towards a checkpoint from the attach on, so a database that changes hands
 * often would never get one. */
#define MOST_INHERITED_FRAMES 200

#define LEASE_KEPT (250 * MILLISECOND)

void database_seize(struct database *database)
{
    while (database->busy)
        workspace_wait(FOR_EVER);
    database->busy = true;
}

void database_let_go(struct database *database)
{
    database->busy = false;
    workspace_announce();
}

/* A transaction that read a writable attach could still commit into it after it is detached, and
 * the rows would vanish. So it is fenced first, and such transactions are told. */
void database_detach(struct database *database)
{
    struct attach attach = database->attach;
    if (!attach.volume)
        return;
    database->attach = (struct attach){0};
    editions_disturb();
    workspace.detaches++;
    for (struct guest *guest = workspace.guests; guest; guest = guest->hh.next) {
        struct use *use = guest_find_use(guest, database);
        if (use && attach.writable && (use->earlier || guest->running))
            use->outdated = true;
        if (attach.writable && guest->claimed == database)
            guest->claimed = NULL;
    }

    keeper_keep(database);
    workspace_unlock();
    if (attach.writable)
        volume_fence(attach.volume);
    attach_detach(database->alias);
    attach_release(&attach);
    workspace_lock();
    workspace.detaches++; /* for a statement that began meanwhile */
}

/* The lease is given up by name, because an old transaction may keep the volume open. */
void database_abandon(struct database *database)
{
    json_int_t hold = database->attach.hold;
    database_detach(database);
    workspace_unlock();
    channel_notify(workspace.gateway, "resign", message_pack("{s:I}", "hold", hold));
    workspace_lock();
}

bool database_is_broken(const struct database *database, struct error *err)
{
    if (!database->attach.writable)
        return false;
    struct buffer phrase = {0};
    buffer_add_text(&phrase, "atabase ");
    sql_add_name(&phrase, database->alias);
    bool invalidated =
        strstr(err->message, buffer_text(&phrase)) && strstr(err->message, "has been invalidated");
    buffer_free(&phrase);
    return !volume_check(database->attach.volume, err) || invalidated;
}

static bool abandon_if_broken(struct database *database, const char *event, struct error *err)
{
    bool broken = database_is_broken(database, err);
    log_error(event, err, "{}");
    if (broken)
        database_abandon(database);
    return broken;
}

static bool checkpoint(struct database *database, struct error *err)
{
    workspace_unlock();
    bool ok = attach_run("CHECKPOINT", database->alias, "", err);
    workspace_lock();
    return ok || !abandon_if_broken(database, "could not checkpoint", err);
}

bool database_tidy(struct database *database, struct error *err)
{
    if (volume_wal_frames(database->attach.volume) > 0 && !checkpoint(database, err))
        return false;
    workspace_unlock();
    bool ok = volume_tidy(database->attach.volume, err);
    workspace_lock();
    return ok || !abandon_if_broken(database, "could not tidy a database", err);
}

bool database_is_untidy(const struct database *database)
{
    const struct attach *attach = &database->attach;
    return attach->writable &&
           (volume_wal_frames(attach->volume) > 0 || volume_wants_tidying(attach->volume));
}

/* Attaches what the gateway has granted, in place of the present attach. */
static bool install(struct database *database, const struct message *grant, bool writable,
                    struct error *err)
{
    if (writable)
        database_detach(database); /* only a read-only attach can be replaced in place */
    else if (database->attach.volume)
        keeper_keep(database);
    struct attach old = database->attach;
    struct attach new;
    database->replacing = true;
    editions_disturb();

    workspace_unlock();
    bool ok = gateway_open_volume(database, grant, writable, &new, err) &&
              attach_mount(&new, database->alias, err);
    attach_release(ok ? &old : &new);
    workspace_lock();
    database->replacing = false;

    if (!ok) {
        struct error cause = *err;
        error_set(err, cause.sqlstate, "could not open database \"%s\": %s", database->alias,
                  cause.message);
        return error_hint(err, "%s", cause.hint);
    }
    database->attach = new;
    database->attached_at = clock_steady();
    database->was_attached = true;
    return !writable || volume_wal_frames(new.volume) <= MOST_INHERITED_FRAMES ||
           checkpoint(database, err);
}

static bool ask(const char *verb, struct message request, struct message *reply, struct error *err)
{
    workspace_unlock();
    bool ok = gateway_call(verb, request, reply, err);
    workspace_lock();
    return ok;
}

static struct message about(const struct database *database)
{
    return message_pack("{s:s}", "source", database->source.text);
}

static bool try_lease(struct database *database, enum appetite appetite)
{
    const char *verb = appetite == WANT_LEASE_IF_IDLE ? "claim_if_idle" : "claim_if_free";
    struct message grant = MESSAGE_EMPTY;
    struct error ignored;
    bool ok =
        ask(verb, about(database), &grant, &ignored) && install(database, &grant, true, &ignored);
    message_clear(&grant);
    return ok;
}

static bool refresh(struct database *database, int64_t max_staleness, struct error *err)
{
    struct message request = about(database);
    json_object_set_new(request.body, "max_staleness", json_integer(max_staleness));
    if (database->attach.volume)
        json_object_set_new(request.body, "attached", snapshot_to_json(&database->attach.snapshot));

    int64_t asked_at = clock_steady();
    struct message reply = MESSAGE_EMPTY;
    bool ok = ask(database->is_derived ? "open_derived" : "open", request, &reply, err) &&
              (!field_is_set(reply.body, "hold") || install(database, &reply, false, err));
    if (ok)
        database->fresh_at = asked_at - field_integer(reply.body, "age");
    message_clear(&reply);
    return ok;
}

static bool is_fresh(const struct database *database, int64_t since)
{
    return database->attach.writable || (database->attach.volume && database->fresh_at > since);
}

/* The gateway knows a source that has gone only by its id. */
static void note_if_lost(const struct database *database, struct error *err)
{
    if (!error_is(err, SQLSTATE_UNDEFINED_DATABASE))
        return;
    workspace.sources_known = false;
    error_set(err, SQLSTATE_UNDEFINED_DATABASE, "database \"%s\" does not exist", database->alias);
}

bool database_ensure(struct database *database, int64_t max_staleness, enum appetite appetite,
                     struct error *err)
{
    /* Whoever may write must see every commit, also those that another duckling made. */
    if (database->may_write)
        max_staleness = 0;
    int64_t since = clock_steady() - max_staleness;
    if (is_fresh(database, since))
        return true;

    database_seize(database);
    bool wants_lease = appetite != WANT_TO_READ && database->may_write && !database->schemas &&
                       !database->claiming;
    bool ok = is_fresh(database, since) || (wants_lease && try_lease(database, appetite)) ||
              refresh(database, max_staleness, err);
    if (!ok) {
        note_if_lost(database, err);
        database_detach(database);
    }
    database_let_go(database);
    return ok;
}

/* Readers go on with the read-only attach while this waits. */
static void *claim(void *argument)
{
    struct database *database = argument;
    struct message grant = MESSAGE_EMPTY;
    struct error err = {0};

    workspace_lock();
    while (database->busy || !confine_allows_lease(database))
        workspace_wait(FOR_EVER);
    struct id source = database->source;
    if (!database->attach.writable && ask("claim", about(database), &grant, &err)) {
        /* No revocation tells a duckling without the lease that it has fewer schemas now. */
        bool is_current = database->is_owner || sources_relist(&err);
        database_seize(database);
        if (!is_current || !id_equal(&source, &database->source) || !database->may_write ||
            !confine_allows_lease(database))
            gateway_decline(&grant);
        else if (install(database, &grant, true, &err))
            database->kept_until = clock_steady() + LEASE_KEPT;
        database_let_go(database);
    }
    note_if_lost(database, &err);
    database->claim_error = err;
    database->claiming = false;
    workspace_announce();
    workspace_unlock();
    message_clear(&grant);
    return NULL;
}

void database_claim(struct database *database)
{
    if (!database->claiming)
        database->claiming = thread_start(claim, database, &database->claim_error);
}

int64_t workspace_lag(int64_t at)
{
    int64_t lag = 0;
    workspace_lock();
    for (const struct database *each = workspace.databases; each; each = each->hh.next) {
        if (each->attach.volume && !each->attach.writable)
            lag = MAX(lag, at - each->fresh_at);
    }
    workspace_unlock();
    return lag;
}
