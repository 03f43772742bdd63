/* base/clock.h - time. Every instant and duration in Brood is in microseconds. */
#ifndef BROOD_BASE_CLOCK_H
#define BROOD_BASE_CLOCK_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/time.h>

#include "base/macros.h"

#define MILLISECOND INT64_C(1000)
#define SECOND      (1000 * MILLISECOND)
#define MINUTE      (60 * SECOND)
#define HOUR        (60 * MINUTE)
#define DAY         (24 * HOUR)

/* Since the Unix epoch: for what is stored or shown. */
int64_t clock_wall(void);

/* Never goes back, and is the same in every process of a machine: for deadlines and ages. */
int64_t clock_steady(void);

/* The same, but it goes on while the machine is suspended: for what others may give up on. */
int64_t clock_boot(void);

/* The CPU time of a thread or process, or 0 if that has gone. */
int64_t clock_cpu(clockid_t clock);

struct timeval clock_timeval(int64_t duration);
struct timespec clock_timespec(int64_t time);

/* Waits for `condition`. Returns false once clock_steady() has reached `deadline`. */
bool clock_wait(pthread_cond_t *condition, pthread_mutex_t *mutex, int64_t deadline);

struct timestamp {
    char text[40];
};

/* A wall time as "2027-01-02T07:04:13.250000Z". */
struct timestamp clock_format(int64_t wall);

/* Reads "2027-01-02", then perhaps " 07:04", ":13" and ".25" (or "T" for the space), then perhaps
 * "Z", "UTC" or an offset such as "+01" or "-03:30". Without one it is in UTC. */
MUST_USE bool clock_parse(const char *text, int64_t *wall);

#endif
