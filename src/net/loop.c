#include "net/loop.h"

#include <event2/thread.h>

#include "base/memory.h"
#include "base/thread.h"

struct loop {
    struct event_base *base;
    struct pool *workers;
};

struct errand {
    struct loop *loop;
    void (*work)(void *);
    void (*done)(void *);
    void *argument;
};

struct loop *loop_new(size_t workers)
{
    struct loop *loop = memory_new(1, sizeof *loop);
    if (evthread_use_pthreads() != 0 || !(loop->base = event_base_new()))
        abort();
    loop->workers = pool_new(workers);
    return loop;
}

void loop_free(struct loop *loop)
{
    if (!loop)
        return;
    pool_free(loop->workers);
    event_base_free(loop->base);
    free(loop);
}

struct event_base *loop_base(const struct loop *loop)
{
    return loop->base;
}

static void finish_errand(evutil_socket_t fd UNUSED, short what UNUSED, void *argument)
{
    struct errand *errand = argument;
    errand->done(errand->argument);
    free(errand);
}

void loop_post(struct loop *loop, void (*function)(void *), void *argument)
{
    struct errand *errand = memory_new(1, sizeof *errand);
    *errand = (struct errand){.done = function, .argument = argument};
    if (event_base_once(loop->base, -1, EV_TIMEOUT, finish_errand, errand, NULL) != 0)
        abort();
}

static void run_errand(void *argument)
{
    struct errand *errand = argument;
    errand->work(errand->argument);
    if (errand->done)
        loop_post(errand->loop, errand->done, errand->argument);
    free(errand);
}

void loop_offload(struct loop *loop, void (*work)(void *), void (*done)(void *), void *argument)
{
    struct errand *errand = memory_new(1, sizeof *errand);
    *errand = (struct errand){loop, work, done, argument};
    pool_run(loop->workers, run_errand, errand);
}
