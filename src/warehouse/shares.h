/* warehouse/shares.h - shares, as their owners manage them. A share is a reference to a database's
 * head or to one of its snapshots, so it copies nothing.
 *
 * An operation names a share by `name`. An admin may add `owner` to look at another account's
 * share, drop it or revoke its grants, but never to give more access. */
#ifndef BROOD_WAREHOUSE_SHARES_H
#define BROOD_WAREHOUSE_SHARES_H

#include "warehouse/call.h"

#define SHARE_URL_PREFIX "md:_share/"

/* The share at that URL, as a row of the view `share_details`. One that the caller may not read is
 * reported exactly as one that does not exist. */
MUST_USE json_t *shares_find_url(struct call *call, const char *url, struct error *err);

enum share_claim {
    AS_OWNER,
    AS_OWNER_OR_ADMIN,
};

/* The share that the call's arguments name, as a row of `share_details`; or NULL with 42704. */
MUST_USE json_t *shares_find(struct call *call, enum share_claim claim, struct error *err);

/* Whether the caller's token sees what that column of the share names: its `database_id`, as the
 * owner, or its `source_id`, as an attachment. A token without a scope sees every share. */
bool share_is_in_scope(struct call *call, const json_t *share, const char *column);

/* Whether the caller may oversee every share of the organization. */
bool shares_may_oversee(const struct call *call);

/* Commits a change of who may do what with the share. Its readers are held to it on return. */
MUST_USE bool shares_commit(struct call *call, const json_t *share, struct error *err);

bool shares_create(struct call *call, struct error *err);
bool shares_alter(struct call *call, struct error *err);
bool shares_update(struct call *call, struct error *err);
bool shares_drop(struct call *call, struct error *err);

/* Whether the organization allows UNRESTRICTED shares. */
bool shares_get_policy(struct call *call, struct error *err);
bool shares_set_policy(struct call *call, struct error *err);

#endif
