/* store/freelist.h - which blocks DuckDB's newest checkpoint does not use. DuckDB never tells the
 * file system, so this reads its format: the only code in Brood that does. */
#ifndef BROOD_STORE_FREELIST_H
#define BROOD_STORE_FREELIST_H

#include "store/volume.h"

struct freelist {
    uint32_t block_count; /* blocks from here on are unused too */
    uint32_t *blocks;     /* ascending; the caller frees them, even after a failure */
    size_t count;
};

/* Anything that fails DuckDB's checksums or looks unfamiliar is XX001. */
MUST_USE bool freelist_read(struct volume *volume, struct freelist *list, struct error *err);

#endif
