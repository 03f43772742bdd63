/* api/link.h - a session on a duckling that serves HTTP calls, one at a time (see pg/call.h).
 *
 * Starting a session costs several times as much as a small query. So one that its duckling
 * reports clean is kept for a moment, for the next call with the same token and keys, unless
 * an operation such as DROP DATABASE comes between. */
#ifndef BROOD_API_LINK_H
#define BROOD_API_LINK_H

#include <sys/types.h>

#include "pg/call.h"
#include "warehouse/warehouse.h"

struct link;
struct links; /* those that are kept; safe from any thread */

MUST_USE struct links *links_open(struct warehouse *warehouse, struct error *err);

/* Every link must have been released. Accepts NULL. */
void links_close(struct links *links);

/* The caller has checked the token. All waiting fails once the peer of `client_fd` has left. */
MUST_USE struct link *link_take(struct links *links, const char *token, const char *database,
                                const json_t *settings, int client_fd, struct error *err);

MUST_USE bool link_call(struct link *link, const struct pg_call *call, struct error *err);

/* Waits for some bytes of the document. Returns 0 at its end, and -1 on failure. */
MUST_USE ssize_t link_read(struct link *link, char *bytes, size_t size, struct error *err);

/* The command tag, once the document has ended. */
const char *link_tag(const struct link *link);

/* Cancels the call if it still runs. Accepts NULL. */
void link_release(struct link *link);

#endif
