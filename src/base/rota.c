#include "base/rota.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/thread.h"

struct rota {
    struct pool *threads;
    pthread_mutex_t mutex;
    pthread_cond_t ended;
    bool has_ended;
};

struct duty {
    struct rota *rota;
    int64_t pause;
    void (*job)(void *);
    void *argument;
};

struct rota *rota_new(void)
{
    struct rota *rota = memory_new(1, sizeof *rota);
    rota->threads = pool_new(SIZE_MAX);
    pthread_mutex_init(&rota->mutex, NULL);
    pthread_cond_init(&rota->ended, NULL);
    return rota;
}

/* Returns false, and early, if the rota has ended. */
static bool rest(struct rota *rota, int64_t duration)
{
    int64_t deadline = clock_steady() + duration;
    pthread_mutex_lock(&rota->mutex);
    while (!rota->has_ended && clock_wait(&rota->ended, &rota->mutex, deadline))
        continue;
    bool goes_on = !rota->has_ended;
    pthread_mutex_unlock(&rota->mutex);
    return goes_on;
}

static void repeat(void *argument)
{
    struct duty *duty = argument;
    while (rest(duty->rota, duty->pause))
        duty->job(duty->argument);
    free(duty);
}

void rota_add(struct rota *rota, int64_t pause, void (*job)(void *), void *argument)
{
    struct duty *duty = memory_new(1, sizeof *duty);
    *duty = (struct duty){rota, pause, job, argument};
    pool_run(rota->threads, repeat, duty);
}

void rota_free(struct rota *rota)
{
    if (!rota)
        return;
    pthread_mutex_lock(&rota->mutex);
    rota->has_ended = true;
    pthread_cond_broadcast(&rota->ended);
    pthread_mutex_unlock(&rota->mutex);
    pool_free(rota->threads);
    free(rota);
}
