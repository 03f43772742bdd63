/* warehouse/audit.h - the audit log, and when each token was last used. Both gather in memory and
 * reach the catalog in one transaction a second, so that no login waits for a disk. Safe from any
 * thread, outside a transaction of the catalog. */
#ifndef BROOD_WAREHOUSE_AUDIT_H
#define BROOD_WAREHOUSE_AUDIT_H

#include "warehouse/call.h"

struct audit_event {
    const struct principal *who; /* as far as that is known */
    const char *action;
    const json_t *arguments;     /* only those that name objects and options are kept */
    const json_t *result;        /* only its `id` is kept */
    const struct error *failure; /* NULL for a success */
};

MUST_USE struct audit *audit_new(struct catalog_pool *catalogs);

/* Writes what is left. Accepts NULL. */
void audit_free(struct audit *audit);

/* Whether the error says that someone may not log in, or may not do what they asked. */
bool audit_is_refusal(const struct error *err);

void audit_record(struct audit *audit, const struct audit_event *event);
void audit_login(struct audit *audit, const struct principal *who, const char *database,
                 const struct error *failure);
void audit_token_used(struct audit *audit, const struct id *token_id);

/* Has every node write what it has recorded so far. What cannot be written waits for the next time.
 */
MUST_USE bool audit_catch_up(struct warehouse *warehouse, struct error *err);

/* Lets other nodes ask for that. */
void audit_serve(struct warehouse *warehouse);

/* Chores. */
void audit_write(struct warehouse *warehouse);
void audit_expire(struct warehouse *warehouse);

/* The newest entries, for the view; and all of them, a page at a time. */
bool audit_list(struct call *call, struct error *err);
bool audit_page(struct call *call, struct error *err);

#endif
