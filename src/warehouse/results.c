#include "warehouse/results.h"

#include <pthread.h>
#include <uthash.h>

#include "base/error.h"
#include "base/field.h"
#include "base/memory.h"
#include "base/metrics.h"
#include "cache/limits.h"
#include "cache/lru.h"

#define MOST_FLIGHTS 20000 /* several for each connection that a server can have */

/* A value that is being made. */
struct flight {
    struct buffer key;
    struct duckling *maker; /* borrowed: its death ends the flight */
    struct ducklings waiters;
    UT_hash_handle hh;
};

struct results {
    pthread_mutex_t mutex;
    struct lru *values;
    struct flight *flights;
};

struct results *results_new(size_t budget)
{
    struct results *results = memory_new(1, sizeof *results);
    pthread_mutex_init(&results->mutex, NULL);
    results->values = lru_new(budget);
    return results;
}

void results_free(struct results *results)
{
    if (results)
        lru_free(results->values);
    free(results);
}

static bool make_key(const struct duckling *duckling, const struct buffer *blob, size_t length,
                     struct buffer *key, struct error *err)
{
    if (length > blob->length || length > CACHE_MOST_KEY ||
        blob->length - length > CACHE_MOST_VALUE)
        return error_set(err, SQLSTATE_PROTOCOL_VIOLATION, "invalid request to the result cache");
    char *scope = scope_key(duckling_scope(duckling));
    buffer_add_cstring(key, scope);
    buffer_add(key, blob->data, length);
    free(scope);
    return true;
}

static struct flight *find_flight(struct results *results, const struct buffer *key)
{
    struct flight *flight;
    HASH_FIND(hh, results->flights, key->data, key->length, flight);
    return flight;
}

bool results_find(struct results *results, struct duckling *duckling, const struct message *request,
                  struct message *reply, struct error *err)
{
    struct buffer key = {0};
    if (!make_key(duckling, &request->blob, request->blob.length, &key, err))
        return false;

    struct buffer value = {0};
    pthread_mutex_lock(&results->mutex);
    bool found = lru_get(results->values, &key, &value);
    struct flight *flight = found ? NULL : find_flight(results, &key);
    if (flight) {
        ducklings_add(&flight->waiters, duckling);
    } else if (!found && HASH_COUNT(results->flights) < MOST_FLIGHTS) {
        struct flight *begun = memory_new(1, sizeof *begun);
        *begun = (struct flight){.key = key, .maker = duckling};
        HASH_ADD_KEYPTR(hh, results->flights, key.data, key.length, begun);
        key = (struct buffer){0};
    }
    pthread_mutex_unlock(&results->mutex);

    metric_add(METRIC_CACHE_MISSES, !found && !flight);
    *reply = message_pack("{s:b, s:b}", "found", found, "make", !found && !flight);
    reply->blob = value;
    buffer_free(&key);
    return true;
}

/* Its waiters move to `waiters`, to be woken once the lock is dropped. */
static void land(struct results *results, struct flight *flight, struct ducklings *waiters)
{
    HASH_DEL(results->flights, flight);
    for (size_t i = 0; i < flight->waiters.count; i++)
        ducklings_add(waiters, flight->waiters.items[i]);
    ducklings_free(&flight->waiters);
    buffer_free(&flight->key);
    free(flight);
}

static void wake(struct ducklings *waiters)
{
    for (size_t i = 0; i < waiters->count; i++)
        duckling_notify(waiters->items[i], "result_filed", MESSAGE_EMPTY);
    ducklings_free(waiters);
}

bool results_file(struct results *results, struct duckling *duckling, const struct message *request,
                  struct error *err)
{
    const struct buffer *blob = &request->blob;
    size_t key_length = (size_t)field_integer(request->body, "key_length");
    struct buffer key = {0};
    if (key_length == 0 || !make_key(duckling, blob, key_length, &key, err))
        return error_set(err, SQLSTATE_PROTOCOL_VIOLATION, "invalid request to the result cache");

    struct ducklings waiters = {0};
    pthread_mutex_lock(&results->mutex);
    if (field_flag(request->body, "made"))
        lru_put(results->values, &key, blob->data + key_length, blob->length - key_length);
    metric_set(METRIC_CACHE_BYTES, (int64_t)lru_size(results->values));
    struct flight *flight = find_flight(results, &key);
    if (flight && flight->maker == duckling)
        land(results, flight, &waiters);
    pthread_mutex_unlock(&results->mutex);

    wake(&waiters);
    buffer_free(&key);
    return true;
}

void results_forget_maker(struct results *results, struct duckling *duckling)
{
    struct ducklings waiters = {0};
    pthread_mutex_lock(&results->mutex);
    struct flight *flight, *next;
    HASH_ITER (hh, results->flights, flight, next) {
        if (flight->maker == duckling)
            land(results, flight, &waiters);
    }
    pthread_mutex_unlock(&results->mutex);
    wake(&waiters);
}
