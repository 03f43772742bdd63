/* driver/backend.h - the ways in which the driver runs SQL. A backend holds one session
 * for each thread. */
#ifndef BROOD_BENCH_BACKEND_H
#define BROOD_BENCH_BACKEND_H

#include <stdbool.h>
#include <stdint.h>

struct error;

struct backend {
    bool (*open)(const char *target, struct error *err);

    /* Replaces the prepared statement. `binary` is the format of its results. */
    bool (*prepare)(const char *sql, bool binary, struct error *err);

    /* Runs `sql`, or the prepared statement if that is NULL. Takes in the whole result without
     * looking at its values, and adds to `rows`. */
    bool (*run)(const char *sql, int64_t *rows, struct error *err);

    /* Also after a failed open. */
    void (*close)(void);
};

/* libduckdb in this process, with its default settings. The target is a database file. */
extern const struct backend bare_backend;

/* Any server of the Postgres protocol. The target is a libpq connection string. */
extern const struct backend postgres_backend;

/* Brood's HTTP port. The target is JSON: {address, tls, token, accept}. Rows are not counted. */
extern const struct backend http_backend;

#endif
