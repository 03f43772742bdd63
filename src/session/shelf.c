#include "session/shelf.h"

#include <pthread.h>

#include "base/buffer.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/thread.h"
#include "compat/compat.h"
#include "engine/listing.h"
#include "session/search_path.h"
#include "workspace/edition.h"

#define MOST_SHARED_SHELVES 8

/* Listings of one state of the catalog, as one search path sees it. */
struct shelf {
    char *path;
    char *stamp;
    struct listing *listings[COMPAT_MOST_LISTINGS]; /* each is made when it is first needed */
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct shelf shared[MOST_SHARED_SHELVES];
static size_t shared_count; /* ever */

/* DuckDB binds a statement on the thread that starts it. */
static _Thread_local struct shelf lent;

static struct listing *find_lent(const char *macro)
{
    for (size_t i = 0; i < COUNT_OF(lent.listings); i++) {
        if (lent.listings[i] && text_equal(compat_listing(i)->macro, macro))
            return lent.listings[i];
    }
    return NULL;
}

bool shelf_prepare(struct error *err)
{
    return listing_define_tables(COMPAT_DATABASE, COMPAT_SCHEMA, find_lent, err);
}

static void clear(struct shelf *shelf)
{
    for (size_t i = 0; i < COUNT_OF(shelf->listings); i++)
        listing_release(shelf->listings[i]);
    free(shelf->path);
    free(shelf->stamp);
    *shelf = (struct shelf){0};
}

static bool is_like_lent(const struct shelf *shelf)
{
    return shelf && text_equal(shelf->path, lent.path) && text_equal(shelf->stamp, lent.stamp);
}

static void borrow_from(const struct shelf *shelf)
{
    for (size_t i = 0; is_like_lent(shelf) && i < COUNT_OF(lent.listings); i++)
        lent.listings[i] = listing_retain(shelf->listings[i]);
}

static void put_on(struct shelf *shelf)
{
    if (!is_like_lent(shelf)) {
        clear(shelf);
        *shelf = (struct shelf){text_copy(lent.path), .stamp = text_copy(lent.stamp)};
    }
    for (size_t i = 0; i < COUNT_OF(lent.listings); i++) {
        if (lent.listings[i]) {
            listing_release(shelf->listings[i]);
            shelf->listings[i] = listing_retain(lent.listings[i]);
        }
    }
}

/* With the mutex. */
static struct shelf *find_shared(void)
{
    for (struct shelf *shelf = shared; shelf < shared + COUNT_OF(shared); shelf++) {
        if (text_equal(shelf->path, lent.path))
            return shelf;
    }
    return NULL;
}

/* Those of `needs` that are not lent yet, and what they are made from. Each has a higher number
 * than its sources. */
static listing_set find_missing(listing_set needs)
{
    listing_set missing = 0;
    for (size_t i = COUNT_OF(lent.listings); i-- > 0;) {
        if ((needs >> i & 1) && !lent.listings[i]) {
            missing |= (listing_set)1 << i;
            needs |= compat_listing(i)->sources;
        }
    }
    return missing;
}

static bool make(struct shelf *shelf, struct connection *connection, listing_set wanted,
                 struct error *err)
{
    for (size_t i = 0; i < COUNT_OF(shelf->listings); i++) {
        if ((wanted >> i & 1) && !shelf->listings[i] &&
            !(shelf->listings[i] = listing_make(connection, compat_listing(i)->macro, err)))
            return false;
    }
    return true;
}

struct errand {
    struct shelf *shelf;
    listing_set wanted;
};

/* What this fails to make is left to the session's thread, which then meets the error. */
static void run_errand(void *argument)
{
    const struct errand *errand = argument;
    struct error ignored;
    struct connection *connection = connection_open(&ignored);
    if (connection && search_path_put(connection, errand->shelf->path, &ignored))
        make(errand->shelf, connection, errand->wanted, &ignored);
    connection_close(connection);
}

/* The listings that have no sources are the scans of DuckDB's catalog, and take most of the time.
 * The first is the longest, so the others are made beside it. */
static void scan_side_by_side(struct connection *connection, listing_set missing)
{
    listing_set scans = 0;
    for (size_t i = 0; i < COUNT_OF(lent.listings); i++) {
        if ((missing >> i & 1) && !compat_listing(i)->sources)
            scans |= (listing_set)1 << i;
    }
    if (!(scans & 1) || scans == 1)
        return;
    struct error ignored;
    struct errand errand = {&lent, scans & ~(listing_set)1};
    struct pool *helper = pool_new(1);
    pool_run(helper, run_errand, &errand);
    make(&lent, connection, 1, &ignored);
    pool_free(helper);
}

/* A connection of their own has nothing private, and no transaction on a replaced attach, in which
 * DuckDB cannot list its catalog. An attach that is replaced meanwhile fails just one listing. */
static bool make_shared(struct session *session, listing_set missing, struct error *err)
{
    struct connection *connection = connection_open(err);
    bool ok = connection && search_path_put(connection, lent.path, err);
    if (ok)
        scan_side_by_side(connection, missing);
    while (ok && !make(&lent, connection, missing, err))
        ok = error_is(err, SQLSTATE_SERIALIZATION_FAILURE) && guest_check(session->guest, err);
    connection_close(connection);
    return ok;
}

/* Whether the session may see other definitions than a new connection would. */
static bool has_own_view(const struct session *session)
{
    const struct transaction *transaction = &session->transaction;
    return session->has_temporaries || session->defining ||
           (transaction->in_engine && transaction->definers_ended != editions_definers_ended());
}

static void borrow(struct session *session, bool own)
{
    pthread_mutex_lock(&mutex);
    borrow_from(own ? session->shelf : find_shared());
    pthread_mutex_unlock(&mutex);
}

static void keep(struct session *session, bool own)
{
    if (own && !session->shelf)
        session->shelf = memory_new(1, sizeof *session->shelf);
    pthread_mutex_lock(&mutex);
    struct shelf *shelf = own ? session->shelf : find_shared();
    put_on(shelf ? shelf : &shared[shared_count++ % COUNT_OF(shared)]);
    pthread_mutex_unlock(&mutex);
}

static void drop_counts(void)
{
    for (size_t i = 0; i < COUNT_OF(lent.listings); i++) {
        if (lent.listings[i] && compat_listing(i)->has_counts) {
            listing_release(lent.listings[i]);
            lent.listings[i] = NULL;
        }
    }
}

/* Listings show the newest attach. A transaction that has seen no table's rows loses nothing by
 * starting again on that one, and can then read what it lists. */
static bool catch_up(struct session *session, const char *database, struct error *err)
{
    const struct transaction *transaction = &session->transaction;
    struct edition edition;
    if (!transaction->in_engine || transaction->has_read || transaction->writes > 0 ||
        guest_find_edition(session->guest, database, &edition) != EDITION_FOUND ||
        !edition.has_elders)
        return true;
    return transaction_undo_engine(session, err) && transaction_start_engine(session, err);
}

static bool fill(struct session *session, const struct query *query, bool to_run,
                 const char *database, struct error *err)
{
    bool own = has_own_view(session);
    borrow(session, own);
    if (to_run)
        drop_counts();
    listing_set missing = find_missing(query->traits.listings);
    if (!missing)
        return true;
    if (!(own ? make(&lent, session->connection, missing, err)
              : make_shared(session, missing, err)))
        return false;

    char *stamp = editions_stamp(database);
    if (text_equal(stamp, lent.stamp))
        keep(session, own);
    free(stamp);
    return true;
}

bool shelf_lend(struct session *session, const struct query *query, bool to_run, struct error *err)
{
    if (!query->traits.listings)
        return true;
    char *database = search_path_database(session->connection);
    lent.path = connection_search_path(session->connection);
    lent.stamp = editions_stamp(database);
    bool ok = !lent.stamp ||
              (catch_up(session, database, err) && fill(session, query, to_run, database, err));
    free(database);
    if (!ok)
        shelf_take_back();
    return ok;
}

void shelf_take_back(void)
{
    if (lent.path)
        clear(&lent);
}

void shelf_forget(struct session *session)
{
    if (session->shelf)
        clear(session->shelf);
    free(session->shelf);
    session->shelf = NULL;
}
