/* store/snapshot.h - a state of a database: a map and the synced prefixes of its two WAL files.
 * It is a state that DuckDB could have crashed in, so DuckDB's own recovery makes it consistent. */
#ifndef BROOD_STORE_SNAPSHOT_H
#define BROOD_STORE_SNAPSHOT_H

#include <stdint.h>

#include "base/id.h"

enum wal_name {
    WAL_MAIN,       /* .wal */
    WAL_CHECKPOINT, /* .wal.checkpoint: commits made while a checkpoint runs */
    WAL_NAMES,
};

struct wal_prefix {
    struct id object; /* none: the file does not exist */
    uint64_t length;  /* in bytes of the object, ending on a frame */
};

struct snapshot {
    struct id map; /* none: a database that was never written */
    struct wal_prefix wals[WAL_NAMES];
};

#endif
