/* warehouse/warehouse.h - everything that a server does, apart from speaking to clients. SQL, REST
 * and the CLI are thin callers of its operations. Safe from any thread; every call may block. */
#ifndef BROOD_WAREHOUSE_WAREHOUSE_H
#define BROOD_WAREHOUSE_WAREHOUSE_H

#include "cluster/cluster.h"
#include "flock/flock.h"
#include "net/peer.h"
#include "warehouse/secret.h"

struct warehouse;

#define NAME_MAX_BYTES     255
#define ENDPOINTS_FILE     "endpoints.json" /* in the data folder, while the server is ready */
#define ADMIN_TOKEN_FILE   "admin.token"
#define FIRST_ORGANIZATION "default"
#define FIRST_ADMIN        "admin"
#define FIRST_DATABASE     "my_db"
#define ADMIN_LINK_MINUTES 15

/* Opens the data folder, creating it if it is missing, and keeps other servers out of it for as
 * long as the descriptor is open. Returns -1 on failure. */
MUST_USE int warehouse_lock_folder(const char *path, struct error *err);

/* Takes the locked folder, and founds the server in it if it is new. `config` is borrowed. */
MUST_USE struct warehouse *warehouse_open(const struct config *config, int folder_fd,
                                          struct error *err);

/* No session or call may be left. Accepts NULL. */
void warehouse_close(struct warehouse *warehouse);

/* Whether this start made the first organization and its admin. */
bool warehouse_is_new(const struct warehouse *warehouse);

/* Both are borrowed. */
int warehouse_folder(const struct warehouse *warehouse);
struct flocks *warehouse_flocks(const struct warehouse *warehouse);

/* ENDPOINTS_FILE, which the caller owns. Fails with 57P03 while there is none. */
MUST_USE json_t *warehouse_endpoints(const struct warehouse *warehouse, struct error *err);

/* Who is asking. */
struct principal {
    struct scope scope;
    char name[NAME_MAX_BYTES + 1]; /* of the account */
    struct id organization_id;
    struct id token_id;
    struct id parent_token_id; /* of a short-lived token */
    int64_t expires_at;        /* 0 for never */
    json_t *limits;            /* or NULL */
    struct peer peer;
    int socket;       /* of an HTTP client, to see it leave; otherwise 0 */
    bool is_duckling; /* asking for SQL; then only `scope` and perhaps `token_id` are known */
};

/* Fails with 28P01, and audits that. Call principal_clear() afterwards in either case. */
MUST_USE bool warehouse_authenticate(struct warehouse *warehouse, const char *token,
                                     const struct peer *peer, struct principal *who,
                                     struct error *err);
void principal_clear(struct principal *who);

/* Mints a token on the strength of access to the data folder, which need not be locked, or if that
 * is NULL to the cluster's catalog at `url`. The caller owns the result, whose `token` is the
 * secret. */
MUST_USE json_t *warehouse_recover_token(const char *data, const char *url,
                                         const char *organization, const char *username,
                                         struct error *err);

/* Makes the code that the operation `link_login` takes, once and for ADMIN_LINK_MINUTES, in place
 * of the first admin's password. It is no token, and dies with the process. */
struct secret warehouse_admin_link(struct warehouse *warehouse);

/* Runs the operation of that name (see warehouse/operations.c) with `arguments`, an object that is
 * borrowed. The caller owns the result, which is NULL after a failure. */
MUST_USE json_t *warehouse_run(struct warehouse *warehouse, const struct principal *who,
                               const char *operation, json_t *arguments, struct error *err);

/* Rises with each operation that may have changed what a new session would find. */
uint64_t warehouse_version(struct warehouse *warehouse);

/* Fails with 57P03 while this is a node without a lease. Does not block. */
MUST_USE bool warehouse_is_serving(const struct warehouse *warehouse, struct error *err);

/* Has the other nodes place nothing more here, and let go of the sessions that they keep. */
void warehouse_drain(struct warehouse *warehouse);

/* What a client asks for a session with. All is borrowed. */
struct knock {
    const char *token;
    struct peer peer;
    const char *database;
    const json_t *settings; /* strings: the connection keys and the session's settings */
    bool is_for_calls;      /* over HTTP */
};

/* A session that has begun. After a failure the seat is NULL and the socket -1. */
struct arrival {
    struct seat *seat;
    int fd;
    bool is_for_calls;
};

/* Logs in and starts a session, on whichever node has its duckling. */
MUST_USE bool warehouse_connect(struct warehouse *warehouse, const struct knock *knock,
                                struct arrival *arrival, struct error *err);

/* Another node's warehouse_connect() goes to `welcome`, once that is set. It calls
 * warehouse_host(), and answers with a socket that carries the session. */
void warehouse_send_guests_to(struct warehouse *warehouse, cluster_server *welcome, void *context);
MUST_USE bool warehouse_host(struct warehouse *warehouse, struct visit *visit,
                             struct arrival *arrival, struct error *err);

#endif
