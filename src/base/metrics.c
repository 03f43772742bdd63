#include "base/metrics.h"

#include <inttypes.h>
#include <stdatomic.h>

#include "base/buffer.h"
#include "base/clock.h"

enum kind {
    COUNTER,
    GAUGE,
    HISTOGRAM,
};

/* A row without help is one more series of the metric above it. */
static const struct definition {
    const char *name;
    enum kind kind;
    const char *help;
} definitions[METRIC_COUNT] = {
    [METRIC_SESSIONS] = {"sessions", GAUGE, "Sessions that are open, on either port."},
    [METRIC_SESSIONS_STARTED] = {"sessions_total", COUNTER, "Sessions started."},
    [METRIC_LOGINS_REFUSED] = {"logins_refused_total", COUNTER, "Postgres logins that failed."},
    [METRIC_DUCKLINGS] = {"ducklings", GAUGE, "Ducklings that are running."},
    [METRIC_COLD_START_TIME] = {"cold_start_seconds", HISTOGRAM, "Time to start a duckling."},
    [METRIC_CACHE_HITS] = {"cache_hits_total", COUNTER, "Statements answered from the cache."},
    [METRIC_CACHE_MISSES] = {"cache_misses_total", COUNTER, "Results not found, and so computed."},
    [METRIC_CACHE_BYTES] = {"cache_bytes", GAUGE, "Memory that the shared cache takes."},
    [METRIC_DATABASES] = {"databases", GAUGE, "Databases, not counting dropped ones."},
    [METRIC_STORED_BYTES] = {"store_bytes", GAUGE, "Disk space of segments and WAL objects."},
    [METRIC_FREE_BYTES] = {"disk_free_bytes", GAUGE, "Space left for the data folder."},
    [METRIC_STORE_REQUESTS] = {"s3_requests_total", COUNTER, "Requests to a cluster's bucket."},
    [METRIC_STORE_RETRIES] = {"s3_retries_total", COUNTER, "Times that one was tried again."},
    [METRIC_STORE_READ_BYTES] = {"s3_read_bytes_total", COUNTER, "Bytes read from the bucket."},
    [METRIC_STORE_WRITTEN_BYTES] = {"s3_written_bytes_total", COUNTER, "Bytes written to it."},
    [METRIC_STORE_CACHE_BYTES] = {"store_cache_bytes", GAUGE, "Disk space of the node's copies."},
    [METRIC_STATEMENTS] = {"statements_total", COUNTER, "Statements that have ended."},
    [METRIC_STATEMENTS_FAILED] = {"statements_failed_total", COUNTER, "Those that failed."},
    [METRIC_STATEMENT_TIME] = {"statement_seconds", HISTOGRAM, "Time that a statement took."},
    [METRIC_LAG] = {"lag_seconds", HISTOGRAM, "Lag of the snapshots that busy ducklings read."},
    [METRIC_SYNCS_FAILING] = {"syncs_failing", GAUGE, "Syncs whose last run failed."},
    [METRIC_SYNC_SUCCESSES] = {"sync_runs_total{status=\"ready\"}", COUNTER, "Sync runs."},
    [METRIC_SYNC_FAILURES] = {"sync_runs_total{status=\"error\"}", COUNTER, NULL},
    [METRIC_SYNC_ROWS] = {"sync_rows_total", COUNTER, "Rows that sync runs have moved."},
    [METRIC_HTTP_REQUESTS] = {"http_requests", GAUGE, "HTTP requests being served."},
    [METRIC_HTTP_SUCCESSES] = {"http_replies_total{status=\"2xx\"}", COUNTER, "HTTP replies."},
    [METRIC_HTTP_CLIENT_ERRORS] = {"http_replies_total{status=\"4xx\"}", COUNTER, NULL},
    [METRIC_HTTP_SERVER_ERRORS] = {"http_replies_total{status=\"5xx\"}", COUNTER, NULL},
    [METRIC_HTTP_TIME] = {"http_request_seconds", HISTOGRAM, "Time to serve an HTTP request."},
};

static const int64_t bounds[] = {
    MILLISECOND / 4,  MILLISECOND,       5 * MILLISECOND,   10 * MILLISECOND,
    25 * MILLISECOND, 100 * MILLISECOND, 250 * MILLISECOND, SECOND,
    5 * SECOND,       30 * SECOND,       5 * MINUTE,
};

static struct tally {
    _Atomic int64_t sum;
    _Atomic int64_t buckets[COUNT_OF(bounds) + 1];
} tallies[METRIC_COUNT];

void metric_add(enum metric metric, int64_t amount)
{
    tallies[metric].sum += amount;
}

void metric_set(enum metric metric, int64_t value)
{
    tallies[metric].sum = value;
}

void metric_observe(enum metric metric, int64_t microseconds)
{
    size_t bucket = 0;
    while (bucket < COUNT_OF(bounds) && microseconds > bounds[bucket])
        bucket++;
    tallies[metric].buckets[bucket]++;
    tallies[metric].sum += microseconds;
}

static void write_histogram(struct buffer *out, const char *name, const struct tally *tally)
{
    int64_t count = 0;
    for (size_t i = 0; i < COUNT_OF(bounds); i++) {
        count += tally->buckets[i];
        buffer_printf(out, "brood_%s_bucket{le=\"%g\"} %" PRId64 "\n", name,
                      (double)bounds[i] / SECOND, count);
    }
    count += tally->buckets[COUNT_OF(bounds)];
    buffer_printf(out, "brood_%s_bucket{le=\"+Inf\"} %" PRId64 "\n", name, count);
    buffer_printf(out, "brood_%s_sum %.6f\n", name, (double)tally->sum / SECOND);
    buffer_printf(out, "brood_%s_count %" PRId64 "\n", name, count);
}

void metrics_write(struct buffer *out)
{
    static const char *const kinds[] = {"counter", "gauge", "histogram"};
    for (size_t i = 0; i < METRIC_COUNT; i++) {
        const struct definition *metric = &definitions[i];
        int length = (int)strcspn(metric->name, "{");
        if (metric->help)
            buffer_printf(out, "# HELP brood_%.*s %s\n# TYPE brood_%.*s %s\n", length, metric->name,
                          metric->help, length, metric->name, kinds[metric->kind]);
        if (metric->kind == HISTOGRAM)
            write_histogram(out, metric->name, &tallies[i]);
        else
            buffer_printf(out, "brood_%s %" PRId64 "\n", metric->name, (int64_t)tallies[i].sum);
    }
}
