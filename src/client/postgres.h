/* client/postgres.h - a lasting session, over the Postgres port of a client's server. */
#ifndef BROOD_CLIENT_POSTGRES_H
#define BROOD_CLIENT_POSTGRES_H

#include <libpq-fe.h>

#include "client/client.h"

struct postgres_address {
    char host[256]; /* as the certificate names it */
    char ip[64];    /* to connect to in place of looking `host` up; may be empty */
    char port[8];
    bool needs_tls;
};

/* Asks the server, unless `given` (HOST:PORT) is not NULL. */
MUST_USE bool postgres_find(struct client *client, const char *given,
                            struct postgres_address *address, struct error *err);

/* `database` may be NULL. `options` is as for libpq. */
MUST_USE PGconn *postgres_connect(struct client *client, const struct postgres_address *address,
                                  const char *database, const char *options, struct error *err);

/* Fills `err` from a failed result, which may be NULL. Returns false. */
bool postgres_explain(const PGconn *connection, const PGresult *result, struct error *err);

/* Takes a URL or HOST:PORT. An IPv6 address loses its brackets. */
MUST_USE bool postgres_split(const char *text, struct postgres_address *address, struct error *err);

/* Connects with pairs of a libpq keyword and its value. The caller checks PQstatus(). */
MUST_USE PGconn *postgres_dial(const char *const settings[][2], size_t count);

#endif
