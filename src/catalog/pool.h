/* catalog/pool.h - the driver's connections. A borrower has one only for a statement or for a
 * transaction, and only one at a time may need a second. So a few serve any number of borrowers.
 */
#ifndef BROOD_CATALOG_POOL_H
#define BROOD_CATALOG_POOL_H

#include <pthread.h>
#include <sys/queue.h>

#include "base/error.h"
#include "base/id.h"
#include "catalog/driver.h"

#define IDLE_LINES 16

struct line; /* a connection, with its plans */

struct catalog_pool {
    struct origin origin;
    pthread_mutex_t writing; /* SQLite's own way to wait for a writer is to sleep and retry */

    pthread_mutex_t mutex;
    struct line *idle[IDLE_LINES];
    size_t idle_count;
    size_t taken_count;
    TAILQ_HEAD(, waiter) waiters;

    bool has_connected;
    int64_t down_since; /* or 0 */
    int64_t given_up_at;
    struct error outage;

    struct id node; /* see catalog_pin_as() */
    LIST_HEAD(, catalog) pinning;
    struct buffer *seen_pins;
};

/* Copies `address` into the origin. Connects to nothing yet. */
MUST_USE struct catalog_pool *catalog_pool_new(struct origin origin, const char *address);

/* Waits its turn, and for a server that is restarting. `asked_at` is when the caller began to wait,
 * by clock_steady(): it shares the failure of any attempt that was given up since. */
MUST_USE struct line *line_take(struct catalog_pool *pool, int64_t asked_at, struct error *err);

/* One that is not sound is closed. */
void line_release(struct line *line, bool is_sound);

/* A statement whose `rows` is NULL is a script. */
MUST_USE bool line_execute(struct line *line, struct statement *statement, struct error *err);

#endif
