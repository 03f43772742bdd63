#include "catalog/pool.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/memory.h"
#include "base/text.h"

#define RECONNECT_PAUSE (50 * MILLISECOND)

struct plan {
    const char *sql;
    void *prepared;
    UT_hash_handle hh;
};

struct line {
    struct catalog_pool *pool;
    void *connection;
    struct plan *plans;
};

struct waiter {
    pthread_cond_t called;
    bool has_turn;
    TAILQ_ENTRY(waiter) queue;
};

struct catalog_pool *catalog_pool_new(struct origin origin, const char *address)
{
    struct catalog_pool *pool = memory_new(1, sizeof *pool);
    pool->origin = origin;
    pool->origin.address = text_copy(address);
    pthread_mutex_init(&pool->writing, NULL);
    pthread_mutex_init(&pool->mutex, NULL);
    TAILQ_INIT(&pool->waiters);
    return pool;
}

struct catalog_pool *catalog_pool_reserve(const struct catalog_pool *pool)
{
    return catalog_pool_new(pool->origin, pool->origin.address);
}

static void close_line(struct line *line)
{
    line->pool->origin.driver->close(line->connection);
    HASH_RELEASE(line->plans, free);
    free(line);
}

void catalog_pool_close(struct catalog_pool *pool)
{
    if (!pool)
        return;
    while (pool->idle_count > 0)
        close_line(pool->idle[--pool->idle_count]);
    free(pool->origin.address);
    free(pool);
}

/* Turns are handed on in order, so nobody is overtaken. Both need the mutex. */
static void await_turn(struct catalog_pool *pool)
{
    if (pool->taken_count < pool->origin.max_connections) {
        pool->taken_count++;
        return;
    }
    struct waiter waiter = {.called = PTHREAD_COND_INITIALIZER};
    TAILQ_INSERT_TAIL(&pool->waiters, &waiter, queue);
    while (!waiter.has_turn)
        pthread_cond_wait(&waiter.called, &pool->mutex);
    pthread_cond_destroy(&waiter.called);
}

static void pass_turn(struct catalog_pool *pool)
{
    struct waiter *next = TAILQ_FIRST(&pool->waiters);
    if (!next) {
        pool->taken_count--;
        return;
    }
    TAILQ_REMOVE(&pool->waiters, next, queue);
    next->has_turn = true;
    pthread_cond_signal(&next->called);
}

static struct line *take_idle(struct catalog_pool *pool)
{
    for (;;) {
        pthread_mutex_lock(&pool->mutex);
        struct line *line = pool->idle_count > 0 ? pool->idle[--pool->idle_count] : NULL;
        pthread_mutex_unlock(&pool->mutex);
        if (!line || !pool->origin.driver->is_lost(line->connection))
            return line;
        close_line(line);
    }
}

static struct line *open_line(struct catalog_pool *pool, struct error *err)
{
    int64_t tried_at = clock_steady();
    void *connection = pool->origin.driver->open(&pool->origin, err);
    if (connection) {
        struct line *line = memory_new(1, sizeof *line);
        *line = (struct line){.pool = pool, .connection = connection};
        return line;
    }

    pthread_mutex_lock(&pool->mutex);
    if (pool->down_since == 0)
        pool->down_since = tried_at;
    int64_t now = clock_steady();
    if (!pool->has_connected || now - pool->down_since >= pool->origin.timeout) {
        pool->given_up_at = now;
        pool->outage = *err;
    }
    pthread_mutex_unlock(&pool->mutex);
    return NULL;
}

static bool has_given_up(struct catalog_pool *pool, int64_t since, struct error *err)
{
    pthread_mutex_lock(&pool->mutex);
    bool has = pool->given_up_at >= since;
    if (has) {
        *err = pool->outage;
        pass_turn(pool);
    }
    pthread_mutex_unlock(&pool->mutex);
    return has;
}

struct line *line_take(struct catalog_pool *pool, int64_t asked_at, struct error *err)
{
    pthread_mutex_lock(&pool->mutex);
    await_turn(pool);
    pthread_mutex_unlock(&pool->mutex);

    for (bool is_first = true;; is_first = false) {
        struct line *line = take_idle(pool);
        if (line || has_given_up(pool, asked_at, err))
            return line;
        if (!is_first)
            usleep(RECONNECT_PAUSE);
        if ((line = open_line(pool, err)))
            return line;
    }
}

void line_release(struct line *line, bool is_sound)
{
    struct catalog_pool *pool = line->pool;
    pthread_mutex_lock(&pool->mutex);
    if (is_sound) {
        pool->has_connected = true;
        pool->down_since = 0;
    }
    bool is_kept = is_sound && pool->idle_count < IDLE_LINES;
    if (is_kept)
        pool->idle[pool->idle_count++] = line;
    pass_turn(pool);
    pthread_mutex_unlock(&pool->mutex);
    if (!is_kept)
        close_line(line);
}

bool line_execute(struct line *line, struct statement *statement, struct error *err)
{
    const struct driver *driver = line->pool->origin.driver;
    if (!statement->rows)
        return driver->run_script(line->connection, statement->sql, err);

    struct plan *plan;
    HASH_FIND_PTR(line->plans, &statement->sql, plan);
    if (!plan) {
        plan = memory_new(1, sizeof *plan);
        plan->sql = statement->sql;
        HASH_ADD_PTR(line->plans, sql, plan);
    }
    if (driver->execute(line->connection, &plan->prepared, statement, err))
        return true;
    json_array_clear(statement->rows);
    return false;
}
