#include "base/thread.h"

#include <pthread.h>
#include <sys/queue.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "base/memory.h"

#define IDLE_THREAD_LIFE (10 * SECOND)

bool thread_start(void *(*function)(void *), void *argument, struct error *err)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_t thread;
    int errnum = pthread_create(&thread, &attributes, function, argument);
    pthread_attr_destroy(&attributes);
    return errnum == 0 || error_set_errno(err, errnum, "could not start a thread");
}

struct job {
    void (*function)(void *);
    void *argument;
    STAILQ_ENTRY(job) link;
};

struct pool {
    pthread_mutex_t mutex;
    pthread_cond_t has_work;
    pthread_cond_t has_no_threads;
    STAILQ_HEAD(, job) queue;
    size_t queued;
    size_t idle;
    size_t threads;
    size_t limit;
    bool closing;
};

struct pool *pool_new(size_t limit)
{
    struct pool *pool = memory_new(1, sizeof *pool);
    pthread_mutex_init(&pool->mutex, NULL);
    pthread_cond_init(&pool->has_work, NULL);
    pthread_cond_init(&pool->has_no_threads, NULL);
    STAILQ_INIT(&pool->queue);
    pool->limit = limit;
    return pool;
}

/* NULL tells the thread to end. */
static struct job *await_job(struct pool *pool)
{
    int64_t deadline = clock_steady() + IDLE_THREAD_LIFE;
    pool->idle++;
    while (pool->queued == 0 && !pool->closing) {
        if (!clock_wait(&pool->has_work, &pool->mutex, deadline))
            break;
    }
    pool->idle--;

    struct job *job = STAILQ_FIRST(&pool->queue);
    if (job) {
        STAILQ_REMOVE_HEAD(&pool->queue, link);
        pool->queued--;
    }
    return job;
}

static void *work(void *argument)
{
    struct pool *pool = argument;
    pthread_mutex_lock(&pool->mutex);
    for (struct job *job; (job = await_job(pool));) {
        pthread_mutex_unlock(&pool->mutex);
        job->function(job->argument);
        free(job);
        pthread_mutex_lock(&pool->mutex);
    }
    if (--pool->threads == 0)
        pthread_cond_signal(&pool->has_no_threads);
    pthread_mutex_unlock(&pool->mutex);
    return NULL;
}

void pool_run(struct pool *pool, void (*function)(void *), void *argument)
{
    struct job *job = memory_new(1, sizeof *job);
    job->function = function;
    job->argument = argument;

    pthread_mutex_lock(&pool->mutex);
    STAILQ_INSERT_TAIL(&pool->queue, job, link);
    if (++pool->queued > pool->idle && pool->threads < pool->limit) {
        struct error err;
        if (thread_start(work, pool, &err))
            pool->threads++;
        else
            log_error("job is waiting for a thread", &err, "{}");
    }
    pthread_cond_signal(&pool->has_work);
    pthread_mutex_unlock(&pool->mutex);
}

void pool_free(struct pool *pool)
{
    if (!pool)
        return;
    pthread_mutex_lock(&pool->mutex);
    pool->closing = true;
    pthread_cond_broadcast(&pool->has_work);
    while (pool->threads > 0)
        pthread_cond_wait(&pool->has_no_threads, &pool->mutex);
    pthread_mutex_unlock(&pool->mutex);
    free(pool);
}
