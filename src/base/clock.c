#include "base/clock.h"

#include <stdio.h>
#include <time.h>

static int64_t read_clock(clockid_t which)
{
    struct timespec now;
    clock_gettime(which, &now);
    return now.tv_sec * SECOND + now.tv_nsec / 1000;
}

int64_t clock_wall(void)
{
    return read_clock(CLOCK_REALTIME);
}

int64_t clock_steady(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

struct timeval clock_timeval(int64_t duration)
{
    return (struct timeval){.tv_sec = duration / SECOND, .tv_usec = duration % SECOND};
}

bool clock_wait(pthread_cond_t *condition, pthread_mutex_t *mutex, int64_t deadline)
{
    struct timespec until = {.tv_sec = deadline / SECOND, .tv_nsec = deadline % SECOND * 1000};
    return pthread_cond_clockwait(condition, mutex, CLOCK_MONOTONIC, &until) == 0;
}

struct timestamp clock_format(int64_t wall)
{
    struct timestamp stamp;
    struct tm parts;
    time_t seconds = wall / SECOND;
    size_t length = strftime(stamp.text, sizeof stamp.text, "%FT%T", gmtime_r(&seconds, &parts));
    snprintf(stamp.text + length, sizeof stamp.text - length, ".%06dZ", (int)(wall % SECOND));
    return stamp;
}
