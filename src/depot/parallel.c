#include "depot/parallel.h"

#include <stdatomic.h>

#include "base/thread.h"

struct work {
    size_t count;
    parallel_step *step;
    void *context;
    struct error *err; /* for the first step that fails */
    atomic_size_t next;
    atomic_bool has_failed;
};

static void take_steps(void *argument)
{
    struct work *work = argument;
    for (size_t index; !work->has_failed && (index = work->next++) < work->count;) {
        struct error err;
        if (!work->step(work->context, index, &err) && !atomic_exchange(&work->has_failed, true))
            *work->err = err;
    }
}

bool parallel_run(size_t threads, size_t count, parallel_step *step, void *context,
                  struct error *err)
{
    struct work work = {count, step, context, .err = err};
    struct pool *helpers = pool_new(threads);
    for (size_t i = 1; i < MIN(threads, count); i++)
        pool_run(helpers, take_steps, &work);
    take_steps(&work);
    pool_free(helpers);
    return !work.has_failed;
}
