/* store/map.h - where each block of a DuckDB file is, plus the file's headers. No I/O. */
#ifndef BROOD_STORE_MAP_H
#define BROOD_STORE_MAP_H

#include <stddef.h>
#include <stdint.h>

#include "base/id.h"

struct buffer;
struct error;
struct map;

#define BLOCK_SIZE (256 * KIB)

/* Consecutive blocks that lie in consecutive slots of one segment. */
struct run {
    uint32_t block;
    uint32_t count;
    uint32_t segment; /* an index for map_segment() */
    uint32_t slot;
};

/* The bytes may be hostile: time and memory are in proportion to `length`. A damaged map is
 * XX001 and one of a newer format 0A000. */
MUST_USE struct map *map_decode(const void *bytes, size_t length, struct error *err);

/* Accepts NULL. */
void map_free(struct map *map);

size_t map_segment_count(const struct map *map);
const struct id *map_segment(const struct map *map, size_t index);

/* In order of block. */
size_t map_run_count(const struct map *map);
const struct run *map_run(const struct map *map, size_t index);

/* The size of the blocks that the map names. */
uint64_t map_bytes(const struct map *map);

#endif
