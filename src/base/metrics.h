/* base/metrics.h - what this process has counted, for Prometheus. Safe from any thread, and never
 * blocks. To count something new, add a name here and a row to the table in metrics.c. */
#ifndef BROOD_BASE_METRICS_H
#define BROOD_BASE_METRICS_H

#include <stdint.h>

struct buffer;

enum metric {
    METRIC_SESSIONS,
    METRIC_SESSIONS_STARTED,
    METRIC_LOGINS_REFUSED,
    METRIC_DUCKLINGS,
    METRIC_COLD_START_TIME,
    METRIC_CACHE_HITS,
    METRIC_CACHE_MISSES,
    METRIC_CACHE_BYTES,
    METRIC_DATABASES,
    METRIC_STORED_BYTES,
    METRIC_FREE_BYTES,
    METRIC_STORE_REQUESTS,
    METRIC_STORE_RETRIES,
    METRIC_STORE_READ_BYTES,
    METRIC_STORE_WRITTEN_BYTES,
    METRIC_STORE_CACHE_BYTES,
    METRIC_STATEMENTS,
    METRIC_STATEMENTS_FAILED,
    METRIC_STATEMENT_TIME,
    METRIC_LAG,
    METRIC_SYNCS_FAILING,
    METRIC_SYNC_SUCCESSES,
    METRIC_SYNC_FAILURES,
    METRIC_SYNC_ROWS,
    METRIC_HTTP_REQUESTS,
    METRIC_HTTP_SUCCESSES,
    METRIC_HTTP_CLIENT_ERRORS,
    METRIC_HTTP_SERVER_ERRORS,
    METRIC_HTTP_TIME,
    METRIC_COUNT,
};

/* For a counter or a gauge. */
void metric_add(enum metric metric, int64_t amount);

/* For a gauge. */
void metric_set(enum metric metric, int64_t value);

/* For a histogram of durations. */
void metric_observe(enum metric metric, int64_t microseconds);

/* Appends all of them in Prometheus's text format. */
void metrics_write(struct buffer *out);

#endif
