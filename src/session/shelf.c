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

/* Those that `from` lacks stay as they are. */
static void copy_listings(struct shelf *to, const struct shelf *from)
{
    for (size_t i = 0; i < COUNT_OF(to->listings); i++) {
        if (from->listings[i]) {
            listing_release(to->listings[i]);
            to->listings[i] = listing_retain(from->listings[i]);
        }
    }
}

static void borrow_from(const struct shelf *shelf)
{
    if (is_like_lent(shelf))
        copy_listings(&lent, shelf);
}

static void put_on(struct shelf *shelf)
{
    if (!is_like_lent(shelf)) {
        clear(shelf);
        *shelf = (struct shelf){text_copy(lent.path), .stamp = text_copy(lent.stamp)};
    }
    copy_listings(shelf, &lent);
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

static bool make(struct connection *connection, listing_set wanted, struct error *err)
{
    for (size_t i = 0; i < COUNT_OF(lent.listings); i++) {
        if ((wanted >> i & 1) && !lent.listings[i] &&
            !(lent.listings[i] = listing_make(connection, compat_listing(i)->macro, err)))
            return false;
    }
    return true;
}

/* Two threads that fill one shelf. Each takes the next listing whose sources are done. */
struct crew {
    struct shelf *shelf;
    listing_set needed;
    listing_set unclaimed; /* those, and others that are worth a thread's idle time */
    listing_set undone;
    pthread_mutex_t mutex;
    pthread_cond_t progress;
};

/* With the crew's mutex. Returns -1 if there is none for now. */
static int find_ready(const struct crew *crew, listing_set among)
{
    for (int i = 0; i < COMPAT_MOST_LISTINGS; i++) {
        if (((among & crew->unclaimed) >> i & 1) && !(compat_listing(i)->sources & crew->undone))
            return i;
    }
    return -1;
}

/* What fails here is left to the session's thread, which then meets the error. */
static void work(struct crew *crew, struct connection *connection)
{
    pthread_mutex_lock(&crew->mutex);
    while (crew->needed & crew->undone) {
        int next = find_ready(crew, crew->needed);
        if (next < 0 && (next = find_ready(crew, ~crew->needed)) < 0) {
            pthread_cond_wait(&crew->progress, &crew->mutex);
            continue;
        }
        listing_set one = (listing_set)1 << next;
        crew->unclaimed &= ~one;
        copy_listings(&lent, crew->shelf);
        pthread_mutex_unlock(&crew->mutex);

        struct error ignored;
        make(connection, one, &ignored);

        pthread_mutex_lock(&crew->mutex);
        copy_listings(crew->shelf, &lent);
        crew->undone &= ~one;
        pthread_cond_signal(&crew->progress);
    }
    pthread_mutex_unlock(&crew->mutex);
}

static void help(void *argument)
{
    struct crew *crew = argument;
    struct error ignored;
    struct connection *connection = connection_open(&ignored);
    if (connection && search_path_put(connection, crew->shelf->path, &ignored))
        work(crew, connection);
    connection_close(connection);
    clear(&lent);
}

/* A tool sends several queries in a row, so it will soon want what was on the shelf before. */
static listing_set find_likely(void)
{
    listing_set likely = 0;
    pthread_mutex_lock(&mutex);
    const struct shelf *before = find_shared();
    for (size_t i = 0; before && i < COUNT_OF(before->listings); i++) {
        if (before->listings[i] && !compat_listing(i)->has_counts)
            likely |= (listing_set)1 << i;
    }
    pthread_mutex_unlock(&mutex);
    return find_missing(likely);
}

static void make_side_by_side(struct connection *connection, listing_set missing)
{
    struct shelf made = {.path = text_copy(lent.path)};
    copy_listings(&made, &lent);
    listing_set all = missing | find_likely();
    struct crew crew = {
        &made, missing, all, all, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};
    struct pool *helper = pool_new(1);
    pool_run(helper, help, &crew);
    work(&crew, connection);
    pool_free(helper);
    copy_listings(&lent, &made);
    clear(&made);
}

/* A connection of their own has nothing private, and no transaction on a replaced attach, in which
 * DuckDB cannot list its catalog. An attach that is replaced meanwhile fails just one listing. */
static bool make_shared(struct session *session, listing_set missing, struct error *err)
{
    struct connection *connection = connection_open(err);
    bool ok = connection && search_path_put(connection, lent.path, err);
    if (ok && __builtin_popcount(missing) > 1)
        make_side_by_side(connection, missing);
    while (ok && !make(connection, missing, err))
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
    if (!(own ? make(session->connection, missing, err) : make_shared(session, missing, err)))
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
