#include "collector/tidying.h"

#include "base/buffer.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/field.h"
#include "base/log.h"
#include "base/text.h"
#include "flock/flock.h"

/* How long a duckling holds new statements back for the running ones to end. */
#define BACKGROUND_PATIENCE (100 * MILLISECOND)
#define OPERATOR_PATIENCE   SECOND

#define ANSWER_TIMEOUT (10 * MINUTE) /* a checkpoint may rewrite a great deal */

/* Copies of holdings, without their pending objects. */
struct holdings {
    struct buffer items;
    bool writable;
};

static void add_holding(void *context, const struct holding *holding)
{
    struct holdings *found = context;
    struct holding copy = *holding;
    copy.pending = NULL;
    if (holding->writable == found->writable && duckling_retain(holding->duckling))
        buffer_add(&found->items, &copy, sizeof copy);
}

/* Unlike holds_visit(), this lets `visit` block. */
static void for_each_holding(const struct grounds *grounds, bool writable,
                             void (*visit)(const struct grounds *grounds, struct catalog *catalog,
                                           const struct holding *holding))
{
    struct holdings found = {.writable = writable};
    holds_visit(grounds->holds, add_holding, &found);
    for (size_t i = 0; i < found.items.length / sizeof(struct holding); i++) {
        const struct holding *holding = (struct holding *)found.items.data + i;
        struct catalog *catalog = catalog_borrow(grounds->catalogs);
        visit(grounds, catalog, holding);
        catalog_return(catalog);
        duckling_release(holding->duckling);
    }
    buffer_free(&found.items);
}

/* `when` is "due", "changed" or "always". */
static struct message tidy_request(const struct id *source_id, const char *when, int64_t patience)
{
    return message_pack("{s:s, s:s, s:I}", "source", source_id->text, "when", when, "patience",
                        (json_int_t)patience);
}

static void ask_eagerly(const struct grounds *grounds UNUSED, struct catalog *catalog UNUSED,
                        const struct holding *writer)
{
    duckling_notify(writer->duckling, "tidy",
                    tidy_request(&writer->source_id, "changed", BACKGROUND_PATIENCE));
}

static void ask_sparingly(const struct grounds *grounds UNUSED, struct catalog *catalog,
                          const struct holding *writer)
{
    bool has_history =
        catalog_row(catalog, "SELECT 1 FROM databases WHERE id = $1 AND retention > 0", "i",
                    &writer->database_id);
    duckling_notify(
        writer->duckling, "tidy",
        tidy_request(&writer->source_id, has_history ? "due" : "changed", BACKGROUND_PATIENCE));
}

void tidying_ask_writers(const struct grounds *grounds, bool all)
{
    for_each_holding(grounds, true, all ? ask_eagerly : ask_sparingly);
}

/* The newest hold that has had the lease. */
static void note_writer(void *context, const struct holding *holding)
{
    struct holding *writer = context;
    if (!holding->writable || !id_equal(&holding->database_id, &writer->database_id))
        return;
    writer->source_id = holding->source_id;
    duckling_release(writer->duckling);
    writer->duckling = duckling_retain(holding->duckling);
}

static bool tidy_now(struct duckling *duckling, const struct id *source_id, struct error *err)
{
    return duckling_call(duckling, "tidy", tidy_request(source_id, "always", OPERATOR_PATIENCE),
                         ANSWER_TIMEOUT, NULL, err);
}

static bool tidy_database(const struct grounds *grounds, const json_t *database, struct error *err)
{
    struct holding writer = {.database_id = field_id(database, "id")};
    holds_visit(grounds->holds, note_writer, &writer);
    if (writer.duckling) {
        bool ok = tidy_now(writer.duckling, &writer.source_id, err);
        duckling_release(writer.duckling);
        return ok;
    }

    struct seat_request request = {.scope.account_id = field_id(database, "owner_id"),
                                   .account = field_text(database, "owner")};
    struct seat *seat = seat_take(grounds->flocks, &request, err);
    bool ok = seat && tidy_now(seat_duckling(seat), &writer.database_id, err);
    seat_leave(seat);
    return ok;
}

size_t tidying_ask_all(const struct grounds *grounds)
{
    struct catalog *catalog = catalog_borrow(grounds->catalogs);
    const json_t *databases =
        catalog_rows(catalog,
                     "SELECT databases.id, owner_id, accounts.name AS owner FROM databases "
                     "JOIN accounts ON accounts.id = owner_id "
                     "JOIN snapshots ON snapshots.id = databases.id "
                     "WHERE dropped_at IS NULL AND map_id IS NOT NULL ORDER BY owner_id",
                     "");
    size_t missed = 0;
    const char *busy_owner = NULL; /* is not held up again for each of its other databases */
    size_t i;
    const json_t *database;
    json_array_foreach (databases, i, database) {
        struct error err;
        if (text_equal(busy_owner, field_text(database, "owner_id"))) {
            missed++;
        } else if (!tidy_database(grounds, database, &err) &&
                   !error_is(&err, SQLSTATE_UNDEFINED_DATABASE)) {
            missed++;
            if (error_is(&err, SQLSTATE_LOCK_NOT_AVAILABLE))
                busy_owner = field_text(database, "owner_id");
            else
                log_error("could not tidy a database", &err, "{s:s}", "database_id",
                          field_text(database, "id"));
        }
    }
    catalog_return(catalog);
    return missed;
}

static void recall_writer(const struct grounds *grounds, struct catalog *catalog,
                          const struct holding *holding)
{
    struct lease_request request = {.database_id = holding->database_id, .patience = LEASE_IF_IDLE};
    struct lease lease;
    struct snapshot head;
    struct error ignored;
    if (holding->pending_count > 0 &&
        lease_take(grounds->heads, catalog, &request, &lease, &head, &ignored))
        lease_end(lease, catalog);
}

void tidying_recall_writers(const struct grounds *grounds)
{
    for_each_holding(grounds, true, recall_writer);
}

static bool keeps_garbage(struct catalog *catalog, const struct holding *reader)
{
    const struct id *map = &reader->snapshot.map;
    return id_is_set(&reader->source_id) && id_is_set(map) &&
           !catalog_row(catalog, "SELECT 1 FROM snapshots WHERE map_id = $1 LIMIT 1", "i", map);
}

static struct message move_request(const struct holding *reader)
{
    return message_pack("{s:s}", "source", reader->source_id.text);
}

static void ask_reader(const struct grounds *grounds UNUSED, struct catalog *catalog,
                       const struct holding *reader)
{
    if (keeps_garbage(catalog, reader))
        duckling_notify(reader->duckling, "move_on", move_request(reader));
}

static void move_reader(const struct grounds *grounds UNUSED, struct catalog *catalog,
                        const struct holding *reader)
{
    struct error err;
    if (keeps_garbage(catalog, reader) &&
        !duckling_call(reader->duckling, "move_on", move_request(reader), ANSWER_TIMEOUT, NULL,
                       &err))
        log_error("could not move a reader on", &err, "{}");
}

void tidying_move_readers(const struct grounds *grounds, bool wait)
{
    for_each_holding(grounds, false, wait ? move_reader : ask_reader);
}
