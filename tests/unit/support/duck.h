/* The real DuckDB, in process, on the shim and a simulated machine. */
#ifndef BROOD_TESTS_DUCK_H
#define BROOD_TESTS_DUCK_H

#include <duckdb.h>

#include "shim/shim.h"
#include "support/machine.h"

struct attached {
    const char *name;
    struct volume *volume;
    struct mount *mount;
};

extern duckdb_connection duck;
extern struct buffer blank_map;
extern _Thread_local char duck_error[1024]; /* of the last statement that failed */

/* A cmocka set-up and teardown, which start and stop the machine too. */
int duck_start(void **state);
int duck_stop(void **state);

/* Ends the engine with all that is attached, and starts another. */
void duck_restart(void);
duckdb_connection duck_connect(void);

PRINTF_LIKE(2, 3) bool duck_try(duckdb_connection connection, const char *format, ...);
PRINTF_LIKE(1, 2) void duck_run(const char *format, ...);
PRINTF_LIKE(1, 2) int64_t duck_number(const char *format, ...);

/* Takes `volume`. Row groups are small, so that small loads write blocks before they commit.
 * A read-only volume is mapped. On failure nothing is left to detach. */
bool duck_try_attach(struct attached *out, const char *name, struct volume *volume, bool writable);
struct attached duck_attach(const char *name, struct head *head, bool writable);

/* Restarts the engine if a fatal error has disabled it. */
void duck_detach(struct attached *attached);

#endif
