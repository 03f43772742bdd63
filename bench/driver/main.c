/* The benchmark's timed client. It answers each line of JSON on its input with one on its output:
 *
 *     {"backend": "bare", "postgres" or "http", "target": ...}   first, and without an answer
 *     {"mode": ..., "sql": ..., "count": N}  ->  {"seconds": [N times], "rows": in each run}
 *                                            or  {"error": ...}
 *
 * The modes "simple", "prepared" and "binary" (prepared, with binary results) share one session.
 * "connect" makes a new one for each run and includes that in the time; a driver that is used
 * for it is used for nothing else. A request with "people" is one of crowd.h. */
#include <inttypes.h>
#include <jansson.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "backend.h"
#include "base/error.h"
#include "base/text.h"
#include "crowd.h"

static const struct backend *backend;
static const char *target;
static bool is_open;

/* clock_steady() counts microseconds, and a round trip takes only a few of them. */
static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void close_session(void)
{
    backend->close();
    is_open = false;
}

static bool open_session(struct error *err)
{
    if (!is_open && !(is_open = backend->open(target, err)))
        close_session();
    return is_open;
}

/* Every run must give the same number of rows. */
static bool measure(json_t *request, struct outcome *outcome, struct error *err)
{
    json_t *people = json_object_get(request, "people");
    if (people)
        return open_session(err) && crowd_run(backend, target, people, outcome, err);

    const char *mode, *sql;
    int count;
    if (json_unpack(request, "{ss ss si}", "mode", &mode, "sql", &sql, "count", &count) != 0)
        return error_set(err, SQLSTATE_INTERNAL_ERROR, "invalid request");

    bool connects = text_equal(mode, "connect");
    bool binary = text_equal(mode, "binary");
    bool prepared = binary || text_equal(mode, "prepared");
    if (!connects && !open_session(err))
        return false;
    if (prepared && !backend->prepare(sql, binary, err))
        return false;

    for (int i = 0; i < count; i++) {
        int64_t received = 0;
        double start = now();
        bool ok = open_session(err) && backend->run(prepared ? NULL : sql, &received, err);
        json_array_append_new(outcome->seconds, json_real(now() - start));
        if (connects)
            close_session();
        if (!ok)
            return false;
        if (i > 0 && received != outcome->rows)
            return error_set(err, SQLSTATE_INTERNAL_ERROR, "got %" PRId64 " rows after %" PRId64,
                             received, outcome->rows);
        outcome->rows = received;
    }
    return true;
}

static void answer(json_t *request)
{
    struct error err = {0};
    struct outcome outcome = {.seconds = json_array()};
    json_t *reply =
        measure(request, &outcome, &err)
            ? json_pack("{sO sI sI}", "seconds", outcome.seconds, "rows", (json_int_t)outcome.rows,
                        "repeats", (json_int_t)outcome.repeats)
            : json_pack("{ss}", "error", err.message);
    json_dumpf(reply, stdout, JSON_COMPACT);
    putchar('\n');
    fflush(stdout);
    json_decref(reply);
    json_decref(outcome.seconds);
}

static json_t *next_request(void)
{
    return json_loadf(stdin, JSON_DISABLE_EOF_CHECK, NULL);
}

int main(void)
{
    signal(SIGPIPE, SIG_IGN);
    const char *name;
    json_t *greeting = next_request();
    if (json_unpack(greeting, "{ss ss}", "backend", &name, "target", &target) != 0) {
        fputs("bench_driver is run by `make bench`\n", stderr);
        return EXIT_FAILURE;
    }
    backend = text_equal(name, "bare")   ? &bare_backend
              : text_equal(name, "http") ? &http_backend
                                         : &postgres_backend;

    json_t *request;
    while ((request = next_request())) {
        answer(request);
        json_decref(request);
    }
    close_session();
    json_decref(greeting);
    return EXIT_SUCCESS;
}
