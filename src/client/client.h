/* client/client.h - calls to a server's HTTP API, over one connection that is kept open.
 *
 * A `path` starts with "/v1/" and may end in a query; url_encode() makes users' text safe in it.
 * A refusal by the server fills `err` with its message, hint and SQLSTATE. A server that cannot be
 * reached, or a reply that is cut short, is 08006. */
#ifndef BROOD_CLIENT_CLIENT_H
#define BROOD_CLIENT_CLIENT_H

#include <jansson.h>
#include <stdint.h>

#include "client/target.h"

struct client;

/* Called several times a second during a call. `total` is 0 while it is not known. */
typedef void client_progress(uint64_t done, uint64_t total);

/* Does not connect yet. */
MUST_USE struct client *client_open(const struct target_flags *flags, client_progress *progress,
                                    struct error *err);

/* Accepts NULL. */
void client_close(struct client *client);

const struct target *client_target(const struct client *client);

/* Makes the call in progress fail with 57014. Safe in a signal handler. */
void client_interrupt(struct client *client);

/* Takes `body`, which may be NULL. The caller owns the reply. */
MUST_USE json_t *client_call(struct client *client, const char *method, const char *path,
                             json_t *body, struct error *err);

/* Runs statements in a session of their own. `database` may be NULL. Returns the last result, as
 * {columns, rows, row_count}. */
MUST_USE json_t *client_sql(struct client *client, const char *database, const char *sql,
                            struct error *err);

/* Streams the rest of `fd` to /v1/uploads, as the file `name`. The caller owns the reply. */
MUST_USE json_t *client_send_file(struct client *client, const char *name, int fd,
                                  struct error *err);

/* The same for a local `file`; "-" is standard input. Returns the path that SQL reads it by, which
 * the caller frees. */
MUST_USE char *client_upload(struct client *client, const char *file, struct error *err);

/* Streams a successful reply to `fd`. Takes `body`; it and the media type `accept` may be NULL. */
MUST_USE bool client_download(struct client *client, const char *method, const char *path,
                              json_t *body, const char *accept, int fd, struct error *err);

#endif
