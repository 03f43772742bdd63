#include "base/clock.h"

#include <ctype.h>
#include <stdio.h>
#include <strings.h>
#include <time.h>

static int64_t read_clock(clockid_t which)
{
    struct timespec now = {0};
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

int64_t clock_boot(void)
{
    return read_clock(CLOCK_BOOTTIME);
}

int64_t clock_cpu(clockid_t clock)
{
    return read_clock(clock);
}

struct timeval clock_timeval(int64_t duration)
{
    return (struct timeval){.tv_sec = duration / SECOND, .tv_usec = duration % SECOND};
}

struct timespec clock_timespec(int64_t time)
{
    return (struct timespec){.tv_sec = time / SECOND, .tv_nsec = time % SECOND * 1000};
}

bool clock_wait(pthread_cond_t *condition, pthread_mutex_t *mutex, int64_t deadline)
{
    struct timespec until = clock_timespec(deadline);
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

/* Moves `*text` past `format`, or changes nothing. */
static bool accept(const char **text, const char *format, struct tm *parts)
{
    struct tm attempt = *parts;
    const char *rest = strptime(*text, format, &attempt);
    if (rest) {
        *text = rest;
        *parts = attempt;
    }
    return rest != NULL;
}

bool clock_parse(const char *text, int64_t *wall)
{
    struct tm parts = {0};
    int64_t fraction = 0;
    if (!accept(&text, " %Y-%m-%d", &parts) && !accept(&text, " %Y/%m/%d", &parts))
        return false;
    if ((accept(&text, "T%H:%M", &parts) || accept(&text, " %H:%M", &parts)) &&
        accept(&text, ":%S", &parts) && accept(&text, ".", &parts)) {
        for (int64_t unit = SECOND / 10; isdigit((unsigned char)*text); unit /= 10)
            fraction += (*text++ - '0') * unit;
    }
    accept(&text, " ", &parts);
    if (strncasecmp(text, "UTC", 3) == 0 || strncasecmp(text, "GMT", 3) == 0)
        text += 3;
    else
        accept(&text, "%z", &parts);
    accept(&text, " ", &parts);

    struct tm normal = parts;
    *wall = (timegm(&normal) - parts.tm_gmtoff) * SECOND + fraction;
    return *text == '\0' && normal.tm_mday == parts.tm_mday;
}
