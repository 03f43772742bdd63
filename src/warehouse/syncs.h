/* warehouse/syncs.h - connections, datasets and targets. Each operation has the argument `kind`.
 *
 * They belong to an account, and run with the rights of the token that made them. A token with
 * less than the account's rights sees only its own, so it cannot borrow another's. */
#ifndef BROOD_WAREHOUSE_SYNCS_H
#define BROOD_WAREHOUSE_SYNCS_H

#include "warehouse/call.h"

bool syncs_create(struct call *call, struct error *err);
bool syncs_list(struct call *call, struct error *err);
bool syncs_get(struct call *call, struct error *err);
bool syncs_update(struct call *call, struct error *err);
bool syncs_delete(struct call *call, struct error *err);
bool syncs_force(struct call *call, struct error *err);
bool syncs_archive(struct call *call, struct error *err);
bool syncs_unarchive(struct call *call, struct error *err);
bool syncs_list_runs(struct call *call, struct error *err);

/* Inside a transaction: gives all of an account's to another. `databases` has the `old_name` and
 * `name` of each that goes with them. They would now run with the heir's rights, so datasets and
 * targets are archived until the heir has looked at them. */
void syncs_give(struct catalog *catalog, const char *giver_id, const struct id *heir_id,
                const json_t *databases);

#endif
