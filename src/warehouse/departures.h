/* warehouse/departures.h - when someone leaves. Suspending an account stops it at once and keeps
 * its shares readable; a transfer then gives what it owns to another, with every URL unchanged.
 * Deleting an account drops what it still owns, which an admin can recover until each database's
 * retention has run out. */
#ifndef BROOD_WAREHOUSE_DEPARTURES_H
#define BROOD_WAREHOUSE_DEPARTURES_H

#include "warehouse/call.h"

bool departures_suspend(struct call *call, struct error *err);
bool departures_resume(struct call *call, struct error *err);
bool departures_transfer(struct call *call, struct error *err);
bool departures_delete(struct call *call, struct error *err);
bool departures_list_deleted(struct call *call, struct error *err);
bool departures_recover(struct call *call, struct error *err);

#endif
