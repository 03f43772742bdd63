#include "session/transaction.h"

#include "base/memory.h"
#include "base/text.h"
#include "engine/batch.h"
#include "session/shelf.h"
#include "session/verbs.h"
#include "session/visit.h"
#include "workspace/edition.h"

/* DuckDB has no savepoints. One of ours is a note of where the transaction stood, and rolling back
 * to it succeeds only if that state can truly be had again. */
struct savepoint {
    char *name;
    uint64_t writes;
    bool has_run;
    uint64_t portal_serial;
    struct settings_mark settings;
    struct savepoint *earlier;
};

bool transaction_refuse_block(const char *statement, struct error *err)
{
    return error_set(err, SQLSTATE_ACTIVE_TRANSACTION, "%s cannot run inside a transaction block",
                     statement);
}

bool transaction_require_block(const char *statement, struct error *err)
{
    return error_set(err, SQLSTATE_NO_ACTIVE_TRANSACTION,
                     "%s can only be used in transaction blocks", statement);
}

bool transaction_refuse_write(const char *statement, struct error *err)
{
    return error_set(err, SQLSTATE_READ_ONLY, "cannot execute %s in a read-only transaction",
                     statement);
}

bool transaction_admits(const struct session *session, const struct query *query, struct error *err)
{
    return session->transaction.block != BLOCK_FAILED || query->verb->ends_failure ||
           error_set(
               err, SQLSTATE_FAILED_TRANSACTION,
               "current transaction is aborted, commands ignored until end of transaction block");
}

static bool in_block(const struct transaction *transaction)
{
    return transaction->block == BLOCK_EXPLICIT || transaction->block == BLOCK_FAILED;
}

bool transaction_join(struct session *session, const struct traits *traits, struct error *err)
{
    struct transaction *transaction = &session->transaction;
    bool read_only = settings_policy(session->settings).read_only;
    if (traits->writes && read_only &&
        (traits->stands_alone || (transaction->in_engine && !transaction->read_only)))
        return transaction_refuse_write("a write", err);
    if (traits->stands_alone)
        return transaction_finish(session, err);

    /* A write needs a transaction for DuckDB to refuse it in, for too many rows to undo it, or for
     * its rows to outlast a failed checkpoint. */
    bool guarded = read_only || guest_is_confined(session->guest) || traits->returns_rows;
    if (transaction->block == BLOCK_NONE && (!session->is_last || (traits->writes && guarded)))
        transaction->block = BLOCK_IMPLICIT;

    /* A portal does not see what is written after its Bind. */
    return !traits->writes || transaction->block == BLOCK_NONE ||
           portal_start_all_early(session, err);
}

bool transaction_start_engine(struct session *session, struct error *err)
{
    struct transaction *transaction = &session->transaction;
    if (transaction->block == BLOCK_NONE || transaction->in_engine)
        return true;
    transaction->read_only = settings_policy(session->settings).read_only;
    transaction->definers_ended = editions_definers_ended();
    transaction->in_engine = true; /* an interrupted BEGIN may yet have begun it */
    return connection_run(session->connection, transaction->read_only ? "BEGIN READ ONLY" : "BEGIN",
                          NULL, err);
}

void transaction_record(struct session *session, const struct traits *traits, struct error *failure)
{
    struct transaction *transaction = &session->transaction;
    if (traits->writes && !traits->changes_rows)
        shelf_forget(session);
    if (!transaction->in_engine)
        return;
    bool never_started = failure && text_after(failure->sqlstate, "42");
    transaction->has_run |= !never_started;
    transaction->has_read |= !never_started && !traits->lists_only;
    transaction->writes += traits->writes && !never_started;
    if (failure && text_after(failure->message, "Attempting to write to database"))
        error_hint(failure, "Statements sent together are one transaction. Put COMMIT between "
                            "those that write to different databases.");
}

static void forget_engine(struct session *session)
{
    struct transaction *transaction = &session->transaction;
    shelf_forget(session);
    batch_free(transaction->last_batch);
    json_decref(transaction->hollow_tables);
    *transaction =
        (struct transaction){.block = transaction->block, .savepoints = transaction->savepoints};
}

bool transaction_undo_engine(struct session *session, struct error *err)
{
    struct transaction *transaction = &session->transaction;
    bool ok = !transaction->in_engine;
    /* A cancel that was meant for the failed statement may arrive late. */
    for (int tries = 0; !ok && tries < 100; tries++) {
        /* After a failed COMMIT no transaction is left to roll back. */
        ok = connection_run(session->connection, "ROLLBACK", NULL, err) ||
             error_is(err, SQLSTATE_INVALID_TRANSACTION_STATE);
    }
    session->closing |= !ok;
    forget_engine(session);
    return ok;
}

/* Releases those made after `kept`, which may be NULL. */
static void release_savepoints(struct transaction *transaction, const struct savepoint *kept)
{
    while (transaction->savepoints != kept) {
        struct savepoint *savepoint = transaction->savepoints;
        transaction->savepoints = savepoint->earlier;
        settings_unmark(&savepoint->settings);
        free(savepoint->name);
        free(savepoint);
    }
}

void transaction_abandon(struct session *session)
{
    struct error unused;
    portal_roll_back(session, 0);
    UNUSED bool undone = transaction_undo_engine(session, &unused);
    release_savepoints(&session->transaction, NULL);
    if (session->settings)
        settings_roll_back(session->settings);
    session->transaction.block = BLOCK_NONE;
}

void transaction_fail(struct session *session)
{
    struct transaction *transaction = &session->transaction;
    bool stays_failed = in_block(transaction);
    if (transaction->evicted)
        portal_drop_all(session);
    if (transaction->evicted || !transaction->savepoints)
        transaction_abandon(session);
    if (stays_failed)
        transaction->block = BLOCK_FAILED;
}

static bool commit_engine(struct session *session, struct error *err)
{
    bool wrote = session->transaction.writes > 0;
    visit_end(session);
    if (!visit_begin(session, (struct lexer){0}, wrote, err))
        return false;
    if (!connection_check_transaction(session->connection, err) ||
        !connection_run(session->connection, "COMMIT", NULL, err)) {
        UNUSED bool mended = visit_explain(session, err);
        if (!engine_failed_after_commit(err))
            return false;
        session_warn(session, err->sqlstate, "%s", err->message);
    }
    forget_engine(session);
    return true;
}

/* Whether or not it succeeds, the transaction block is over. */
static bool commit(struct session *session, struct error *err)
{
    struct transaction *transaction = &session->transaction;
    struct portal *portal, *next;
    HASH_ITER (hh, session->portals, portal, next) {
        if (!portal->held)
            portal_drop(session, portal);
    }
    release_savepoints(transaction, NULL);
    transaction->block = BLOCK_NONE;
    if (transaction->in_engine && !commit_engine(session, err))
        return false;

    HASH_ITER (hh, session->portals, portal, next)
        portal->committed = portal->held;
    settings_commit(session->settings);
    visit_end(session);
    return true;
}

bool transaction_finish(struct session *session, struct error *err)
{
    return in_block(&session->transaction) || commit(session, err);
}

/* Reads the list of modes into settings: the session's defaults, or the transaction's. */
static bool set_modes(struct session *session, struct lexer text, bool defaults, struct error *err)
{
    static const struct {
        const char *phrase;
        const char *setting;
        const char *value;
    } modes[] = {
        {"ISOLATION LEVEL SERIALIZABLE", "default_transaction_isolation", "serializable"},
        {"ISOLATION LEVEL REPEATABLE READ", "default_transaction_isolation", "repeatable read"},
        {"ISOLATION LEVEL READ COMMITTED", "default_transaction_isolation", "read committed"},
        {"ISOLATION LEVEL READ UNCOMMITTED", "default_transaction_isolation", "read uncommitted"},
        {"READ ONLY", "default_transaction_read_only", "on"},
        {"READ WRITE", "default_transaction_read_only", "off"},
        {"DEFERRABLE", "default_transaction_deferrable", "on"},
        {"NOT DEFERRABLE", "default_transaction_deferrable", "off"},
    };
    while (lexer_peek(&text).kind != TOKEN_END) {
        size_t i = 0;
        while (i < COUNT_OF(modes) && !lexer_accept(&text, modes[i].phrase))
            i++;
        if (i == COUNT_OF(modes))
            return syntax_error(text, err);
        const char *name = defaults ? modes[i].setting : text_after(modes[i].setting, "default_");
        if (!settings_set(session->settings, name, modes[i].value, !defaults, err))
            return false;
        if (i == 0)
            session_warn(session, SQLSTATE_WARNING,
                         "SERIALIZABLE runs as snapshot isolation, which allows write skew");
        lexer_accept(&text, ",");
    }
    if (session->transaction.read_only && !settings_policy(session->settings).read_only)
        return error_set(err, SQLSTATE_ACTIVE_TRANSACTION,
                         "transaction read-write mode must be set before any query");
    return true;
}

static void skip_noise(struct lexer *text)
{
    if (!lexer_accept(text, "TRANSACTION"))
        lexer_accept(text, "WORK");
}

/* A transaction keeps the modes that it began with, whatever becomes of the defaults. */
static bool begin(struct session *session, struct policy policy, struct error *err)
{
    session->transaction.block = BLOCK_EXPLICIT;
    return settings_set(session->settings, "transaction_read_only", policy.read_only ? "on" : "off",
                        true, err) &&
           settings_set(session->settings, "transaction_isolation", policy.isolation, true, err);
}

bool run_begin(struct session *session, UNUSED struct portal *portal, struct lexer rest,
               struct error *err)
{
    skip_noise(&rest);
    if (session->transaction.block == BLOCK_EXPLICIT)
        session_warn(session, SQLSTATE_ACTIVE_TRANSACTION,
                     "there is already a transaction in progress");
    return set_modes(session, rest, false, err) &&
           begin(session, settings_policy(session->settings), err);
}

bool run_set_transaction(struct session *session, UNUSED struct portal *portal, struct lexer rest,
                         struct error *err)
{
    if (session->transaction.block == BLOCK_NONE && session->is_last)
        session_warn(session, SQLSTATE_NO_ACTIVE_TRANSACTION,
                     "SET TRANSACTION can only be used in transaction blocks");
    return set_modes(session, rest, false, err);
}

bool run_set_characteristics(struct session *session, UNUSED struct portal *portal,
                             struct lexer rest, struct error *err)
{
    return set_modes(session, rest, true, err);
}

/* What COMMIT and ROLLBACK have in common. */
static bool end_block(struct session *session, struct lexer rest, bool commits, struct error *err)
{
    bool chains = !lexer_accept(&rest, "AND NO CHAIN") && lexer_accept(&rest, "AND CHAIN");
    if (!syntax_end(rest, err))
        return false;
    if (!in_block(&session->transaction) && chains)
        return transaction_require_block("AND CHAIN", err);
    if (!in_block(&session->transaction))
        session_warn(session, SQLSTATE_NO_ACTIVE_TRANSACTION,
                     "there is no transaction in progress");

    struct policy policy = settings_policy(session->settings);
    if (!commits)
        transaction_abandon(session);
    return (!commits || commit(session, err)) && (!chains || begin(session, policy, err));
}

bool run_commit(struct session *session, struct portal *portal, struct lexer rest,
                struct error *err)
{
    skip_noise(&rest);
    bool failed = session->transaction.block == BLOCK_FAILED;
    if (failed)
        portal->traits.tag = "ROLLBACK";
    return end_block(session, rest, !failed, err);
}

static struct savepoint *find_savepoint(struct session *session, struct lexer text,
                                        const char *statement, struct error *err)
{
    struct lexer after_word = text;
    if (lexer_accept(&after_word, "SAVEPOINT") && after_word.next < after_word.end)
        text = after_word;
    char *name = syntax_last_name(text, err);
    struct savepoint *savepoint = name ? session->transaction.savepoints : NULL;
    while (savepoint && !text_equal(savepoint->name, name))
        savepoint = savepoint->earlier;
    if (name && !in_block(&session->transaction))
        transaction_require_block(statement, err);
    else if (name && !savepoint)
        error_set(err, SQLSTATE_INVALID_SAVEPOINT, "savepoint \"%s\" does not exist", name);
    free(name);
    return savepoint;
}

/* Either nothing has happened in DuckDB that needs undoing, or nothing had that needs keeping. */
static bool return_engine_to(struct session *session, const struct savepoint *savepoint,
                             struct error *err)
{
    struct transaction *transaction = &session->transaction;
    if (!transaction->in_engine || (transaction->writes == savepoint->writes &&
                                    connection_check_transaction(session->connection, err)))
        return true;
    bool keeps_snapshot = savepoint->has_run && settings_policy(session->settings).repeats_reads;
    if (savepoint->writes == 0 && !keeps_snapshot)
        return transaction_undo_engine(session, err);
    error_set(err, SQLSTATE_FEATURE_NOT_SUPPORTED, "cannot roll back to savepoint \"%s\"",
              savepoint->name);
    return error_hint(err, "A transaction cannot be undone in part. Roll back all of it.");
}

bool run_rollback(struct session *session, UNUSED struct portal *portal, struct lexer rest,
                  struct error *err)
{
    skip_noise(&rest);
    if (!lexer_accept(&rest, "TO"))
        return end_block(session, rest, false, err);

    struct savepoint *savepoint = find_savepoint(session, rest, "ROLLBACK TO SAVEPOINT", err);
    if (!savepoint)
        return false;
    portal_roll_back(session, savepoint->portal_serial);
    if (!return_engine_to(session, savepoint, err))
        return false;
    release_savepoints(&session->transaction, savepoint);
    settings_restore(session->settings, &savepoint->settings);
    session->transaction.block = BLOCK_EXPLICIT;
    return true;
}

bool run_savepoint(struct session *session, UNUSED struct portal *portal, struct lexer rest,
                   struct error *err)
{
    struct transaction *transaction = &session->transaction;
    if (!in_block(transaction))
        return transaction_require_block("SAVEPOINT", err);
    char *name = syntax_last_name(rest, err);
    if (!name)
        return false;
    struct savepoint *savepoint = memory_new(1, sizeof *savepoint);
    *savepoint = (struct savepoint){
        .name = name,
        .writes = transaction->writes,
        .has_run = transaction->has_run,
        .portal_serial = session->portals_made,
        .settings = settings_mark(session->settings),
        .earlier = transaction->savepoints,
    };
    transaction->savepoints = savepoint;
    return true;
}

bool run_release(struct session *session, UNUSED struct portal *portal, struct lexer rest,
                 struct error *err)
{
    struct savepoint *savepoint = find_savepoint(session, rest, "RELEASE SAVEPOINT", err);
    if (savepoint)
        release_savepoints(&session->transaction, savepoint->earlier);
    return savepoint != NULL;
}
