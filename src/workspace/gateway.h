/* workspace/gateway.h - what a duckling asks of the gateway. Called without the workspace's lock.
 */
#ifndef BROOD_WORKSPACE_GATEWAY_H
#define BROOD_WORKSPACE_GATEWAY_H

#include "ipc/frame.h"
#include "workspace/state.h"

/* As channel_call(). */
MUST_USE bool gateway_call(const char *verb, struct message request, struct message *reply,
                           struct error *err);

/* Runs an operation on `arguments` (borrowed). The caller owns the result. */
MUST_USE json_t *gateway_run(const char *operation, json_t *arguments, struct error *err);

/* Opens the snapshot that the gateway has granted in `reply`, as a volume of `database`. After a
 * failure the hold has been given back. */
MUST_USE bool gateway_open_volume(struct database *database, const struct message *reply,
                                  bool writable, struct attach *attach, struct error *err);

/* The same for a draft, which is writable. Only gateway_publish_draft() makes any of it last, once
 * a checkpoint has left its WAL empty. */
MUST_USE bool gateway_open_draft(const struct message *order, struct attach *attach,
                                 struct error *err);
MUST_USE bool gateway_publish_draft(const struct attach *attach, struct error *err);

/* Gives a hold back unused. */
void gateway_decline(const struct message *reply);

#endif
