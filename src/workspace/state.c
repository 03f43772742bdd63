#include "workspace/state.h"

#include "base/clock.h"

struct workspace workspace = {
    .mutex = PTHREAD_MUTEX_INITIALIZER,
    .changed = PTHREAD_COND_INITIALIZER,
    .alarm = PTHREAD_COND_INITIALIZER,
    .alarm_at = FOR_EVER,
};

void workspace_lock(void)
{
    pthread_mutex_lock(&workspace.mutex);
}

void workspace_unlock(void)
{
    pthread_mutex_unlock(&workspace.mutex);
}

void workspace_announce(void)
{
    pthread_cond_broadcast(&workspace.changed);
}

bool workspace_wait(int64_t deadline)
{
    return clock_wait(&workspace.changed, &workspace.mutex, deadline);
}
