/* store/map.h - where each block of a DuckDB file is, plus the file's headers. No I/O. */
#ifndef BROOD_STORE_MAP_H
#define BROOD_STORE_MAP_H

#include <stddef.h>
#include <stdint.h>

#include "base/id.h"

struct buffer;
struct error;
struct map;

/* A DuckDB file is three headers, then blocks. */
#define HEADER_SIZE  (4 * KIB)
#define HEADER_COUNT 3
#define BLOCKS_START (HEADER_COUNT * HEADER_SIZE)
#define BLOCK_SIZE   (256 * KIB)
#define BLOCK_LIMIT  ((uint32_t)1 << 26) /* 16 TiB */

#define SEGMENT_HEADER_SIZE (4 * KIB) /* a page, so that slots can be mapped */
#define SEGMENT_SLOTS       1024
#define EXTENT_SLOTS        32 /* the most that a cluster keeps in one object of its bucket */

static inline uint64_t slot_offset(uint32_t slot)
{
    return SEGMENT_HEADER_SIZE + (uint64_t)slot * BLOCK_SIZE;
}

static inline uint32_t slot_at(uint64_t offset)
{
    return (uint32_t)((offset - SEGMENT_HEADER_SIZE) / BLOCK_SIZE);
}

/* A node's copy of a segment ends with a stamp for each slot, 0 if it is absent (invariant 20). */
static inline uint64_t stamp_offset(uint32_t slot)
{
    return slot_offset(SEGMENT_SLOTS) + slot * sizeof(uint64_t);
}

static inline uint64_t block_offset(uint32_t block)
{
    return BLOCKS_START + (uint64_t)block * BLOCK_SIZE;
}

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

/* Lists only the segments that a run names. */
void map_encode(const struct map *map, struct buffer *out);

/* Of an empty file. */
MUST_USE struct map *map_new(void);

/* Accepts NULL. */
void map_free(struct map *map);

size_t map_segment_count(const struct map *map);
const struct id *map_segment(const struct map *map, size_t index);

/* In order of block. */
size_t map_run_count(const struct map *map);
const struct run *map_run(const struct map *map, size_t index);

/* The size of the blocks that the map names. */
uint64_t map_bytes(const struct map *map);

/* The size of the file. Blocks within it that no run names read as zeros. */
uint64_t map_file_size(const struct map *map);

/* The first BLOCKS_START bytes of the file. */
const char *map_headers(const struct map *map);

/* The run that holds `block`, or NULL. Changing the map invalidates runs and segments. */
const struct run *map_find(const struct map *map, uint32_t block);

/* These two extend the file if need be. */
void map_set_header(struct map *map, size_t index, const void *bytes);
void map_set_block(struct map *map, uint32_t block, const struct id *segment, uint32_t slot);

/* Forgets the blocks from `first` up to `end`, and says whether there were any. */
bool map_drop(struct map *map, uint32_t first, uint32_t end);

/* Makes the file end after `blocks` blocks. */
void map_resize(struct map *map, uint32_t blocks);

#endif
