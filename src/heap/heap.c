/* A duckling's malloc() is jemalloc's: parsing and planning are mostly small allocations, which the
 * C library is slow at. Nothing calls this folder. Linking it is enough. */
#include <jemalloc/jemalloc.h>
#include <malloc.h>

#include "base/macros.h"

#define ALL_ARENAS "4096"

/* The kernel's limit on a duckling counts what is mapped, so freed memory must be unmapped. An idle
 * session keeps its thread's cache, so that holds only what is small. Buffers under 128 MiB stay
 * for ten seconds, since faulting one in again takes longer than filling it. */
const char *malloc_conf = "retain:false,tcache_max:4096,oversize_threshold:134217728";

/* DuckDB takes its buffers from a jemalloc of its own, whose arenas would each keep their peak
 * mapped. That one reads this after the options that DuckDB gives it. */
const char *duckdb_je_malloc_conf_2_conf_harder = "retain:false";

/* DuckDB calls this whenever it gives its free memory back. */
int malloc_trim(size_t pad UNUSED)
{
    mallctl("thread.tcache.flush", NULL, NULL, NULL, 0);
    return mallctl("arena." ALL_ARENAS ".purge", NULL, NULL, NULL, 0) == 0;
}
