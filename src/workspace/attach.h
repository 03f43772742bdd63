/* workspace/attach.h - showing a volume to DuckDB. Called without the workspace's lock. */
#ifndef BROOD_WORKSPACE_ATTACH_H
#define BROOD_WORKSPACE_ATTACH_H

#include "workspace/state.h"

/* Mounts `attach->volume` and attaches it as `alias`. Call attach_release() even after a failure.
 */
MUST_USE bool attach_mount(struct attach *attach, const char *alias, struct error *err);

/* Ends the duckling if it fails: the account may have lost the right to read the database. */
void attach_detach(const char *alias);

/* DuckDB keeps its own reference for as long as it has the database open. */
void attach_release(struct attach *attach);

/* Runs `verb "alias"` and then `more_sql` on a connection of its own. */
MUST_USE bool attach_run(const char *verb, const char *alias, const char *more_sql,
                         struct error *err);

#endif
