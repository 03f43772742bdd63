/* gateway/startup.h - decodes a Postgres client's first packet. No I/O. */
#ifndef BROOD_GATEWAY_STARTUP_H
#define BROOD_GATEWAY_STARTUP_H

#include <jansson.h>

#include "base/macros.h"
#include "base/reader.h"

struct error;

#define STARTUP_MAX_SIZE 10000

enum startup_kind {
    STARTUP_SESSION,
    STARTUP_TLS,
    STARTUP_GSS,
    STARTUP_CANCEL,
};

/* What BackendKeyData gives a client, and what it cancels with. */
struct cancel_key {
    int32_t process_id;
    uint32_t secret;
};

struct startup {
    enum startup_kind kind;
    struct cancel_key key;

    bool wants_newer_protocol;
    json_t *protocol_options; /* the names of the `_pq_.` options; Brood knows none */
    char *database;           /* without `md:` and keys; empty for the default one */
    json_t *settings;         /* from the packet, its `options` and the database's `?key=value` */
};

/* `body` follows the packet's length. Call startup_free() even after a failure. */
MUST_USE bool startup_decode(struct reader body, struct startup *startup, struct error *err);
void startup_free(struct startup *startup);

#endif
