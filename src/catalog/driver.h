/* catalog/driver.h - what SQLite and PostgreSQL each do in their own way. */
#ifndef BROOD_CATALOG_DRIVER_H
#define BROOD_CATALOG_DRIVER_H

#include "catalog/catalog.h"

#define MAX_PARAMETERS 32

struct parameter {
    enum {
        PARAMETER_TEXT,
        PARAMETER_INTEGER,
        PARAMETER_BYTES
    } type;
    bool is_null;
    int64_t integer;
    const char *bytes;
    size_t length;
};

struct statement {
    const char *sql;
    const struct parameter *parameters;
    int count;
    bool is_lone_write; /* a transaction of its own, which waits its turn like any other */
    bool is_queued;     /* its failure may be left to whatever comes next */
    bool begins;        /* a transaction */
    json_t *rows;       /* to append to */
    size_t changes;
};

/* Where a pool's connections lead, and how they are opened. */
struct origin {
    const struct driver *driver;
    char *address;      /* a path, or a URL that may hold a password */
    const void *access; /* the driver's own */
    const char *begin;  /* starts a writing transaction */
    size_t max_connections;
    int64_t timeout; /* after which a server counts as out of reach; 0 for a file */
};

/* A connection is closed after any failure, which rolls back its transaction. One that was lost
 * fails with 08006. */
struct driver {
    void *(*open)(const struct origin *origin, struct error *err);
    void (*close)(void *connection);

    /* Whether an idle connection is known to be of no use. Does not block. */
    bool (*is_lost)(void *connection);

    bool (*run_script)(void *connection, const char *sql, struct error *err);

    /* `*plan` starts out NULL, and is kept for this connection and this SQL. */
    bool (*execute)(void *connection, void **plan, struct statement *statement, struct error *err);

    /* Statements that only a server needs. */
    const char *begin_casual;
    const char *lock_key;   /* $1, until the transaction ends */
    const char *read_clock; /* as `now` */
};

#endif
