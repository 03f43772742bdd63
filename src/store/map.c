#include "store/map.h"

#include <xxhash.h>

#include "base/buffer.h"
#include "base/memory.h"
#include "base/reader.h"
#include "store/format.h"

#define RUN_ENCODED_SIZE 12

static const struct format format = {.noun = "block map", .magic = "BROODMAP", .version = 1};

struct map {
    uint64_t file_size;
    struct id *segments;
    size_t segment_count;
    struct run *runs; /* in order of block, without overlaps */
    size_t run_count;
    size_t run_capacity;
    char headers[BLOCKS_START];
};

struct map *map_new(void)
{
    return memory_new(1, sizeof(struct map));
}

void map_free(struct map *map)
{
    if (!map)
        return;
    free(map->segments);
    free(map->runs);
    free(map);
}

size_t map_segment_count(const struct map *map)
{
    return map->segment_count;
}

const struct id *map_segment(const struct map *map, size_t index)
{
    return &map->segments[index];
}

size_t map_run_count(const struct map *map)
{
    return map->run_count;
}

const struct run *map_run(const struct map *map, size_t index)
{
    return &map->runs[index];
}

uint64_t map_bytes(const struct map *map)
{
    uint64_t blocks = 0;
    for (size_t i = 0; i < map->run_count; i++)
        blocks += map->runs[i].count;
    return blocks * BLOCK_SIZE;
}

uint64_t map_file_size(const struct map *map)
{
    return map->file_size;
}

const char *map_headers(const struct map *map)
{
    return map->headers;
}

static uint32_t run_end(const struct run *run)
{
    return run->block + run->count;
}

/* The index of the first run that ends after `block`. */
static size_t search(const struct map *map, uint32_t block)
{
    size_t low = 0;
    size_t high = map->run_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (run_end(&map->runs[middle]) <= block)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const struct run *map_find(const struct map *map, uint32_t block)
{
    size_t index = search(map, block);
    return index < map->run_count && map->runs[index].block <= block ? &map->runs[index] : NULL;
}

static void insert_run(struct map *map, size_t index, struct run run)
{
    if (map->run_count == map->run_capacity) {
        map->run_capacity = MAX(16, 2 * map->run_capacity);
        map->runs = memory_resize(map->runs, map->run_capacity, sizeof run);
    }
    memmove(&map->runs[index + 1], &map->runs[index], (map->run_count - index) * sizeof run);
    map->runs[index] = run;
    map->run_count++;
}

/* Makes sure that no run crosses into `block`. Returns the index of the first run from there. */
static size_t split_at(struct map *map, uint32_t block)
{
    size_t index = search(map, block);
    if (index == map->run_count || map->runs[index].block >= block)
        return index;

    struct run rest = map->runs[index];
    uint32_t kept = block - rest.block;
    map->runs[index].count = kept;
    rest.block += kept;
    rest.slot += kept;
    rest.count -= kept;
    insert_run(map, index + 1, rest);
    return index + 1;
}

bool map_drop(struct map *map, uint32_t first, uint32_t end)
{
    if (first >= end)
        return false;
    size_t from = split_at(map, first);
    size_t to = split_at(map, end);
    if (from == to)
        return false;
    memmove(&map->runs[from], &map->runs[to], (map->run_count - to) * sizeof(struct run));
    map->run_count -= to - from;
    return true;
}

void map_resize(struct map *map, uint32_t blocks)
{
    map_drop(map, blocks, BLOCK_LIMIT);
    map->file_size = block_offset(blocks);
}

void map_set_header(struct map *map, size_t index, const void *bytes)
{
    memcpy(map->headers + index * HEADER_SIZE, bytes, HEADER_SIZE);
    map->file_size = MAX(map->file_size, BLOCKS_START);
}

/* Searches from the end, where the segment being written is. */
static uint32_t intern_segment(struct map *map, const struct id *segment)
{
    for (size_t i = map->segment_count; i-- > 0;) {
        if (id_equal(&map->segments[i], segment))
            return (uint32_t)i;
    }
    map->segments = memory_resize(map->segments, map->segment_count + 1, sizeof *segment);
    map->segments[map->segment_count] = *segment;
    return (uint32_t)map->segment_count++;
}

/* Joins the run at `index` to the one before it, if it continues that one. */
static void join_runs(struct map *map, size_t index)
{
    if (index == 0 || index >= map->run_count)
        return;
    struct run *left = &map->runs[index - 1];
    struct run *right = left + 1;
    if (run_end(left) != right->block || left->segment != right->segment ||
        left->slot + left->count != right->slot)
        return;
    left->count += right->count;
    map->run_count--;
    memmove(right, right + 1, (map->run_count - index) * sizeof *right);
}

void map_set_block(struct map *map, uint32_t block, const struct id *segment, uint32_t slot)
{
    map_drop(map, block, block + 1);
    size_t index = search(map, block);
    insert_run(map, index, (struct run){block, 1, intern_segment(map, segment), slot});
    join_runs(map, index + 1);
    join_runs(map, index);
    map->file_size = MAX(map->file_size, block_offset(block + 1));
}

static void encode_headers(const struct map *map, struct buffer *out)
{
    for (size_t i = 0; i < HEADER_COUNT; i++) {
        const char *header = map->headers + i * HEADER_SIZE;
        uint16_t length = HEADER_SIZE;
        while (length > 0 && header[length - 1] == 0)
            length--;
        buffer_add_u16(out, length);
        buffer_add(out, header, length);
    }
}

/* Segments are numbered in order of first use, which leaves out those that no run names. */
static void encode_runs(const struct map *map, struct buffer *out)
{
    uint32_t *numbers = memory_new(map->segment_count + 1, sizeof *numbers); /* from 1 */
    uint32_t used = 0;
    size_t used_at = out->length;
    buffer_add_u32(out, 0);
    for (size_t i = 0; i < map->run_count; i++) {
        uint32_t segment = map->runs[i].segment;
        if (numbers[segment] == 0) {
            numbers[segment] = ++used;
            buffer_add(out, map->segments[segment].text, ID_LENGTH);
        }
    }
    buffer_patch_u32(out, used_at, used);

    buffer_add_u32(out, (uint32_t)map->run_count);
    for (size_t i = 0; i < map->run_count; i++) {
        const struct run *run = &map->runs[i];
        buffer_add_u32(out, run->block);
        buffer_add_u16(out, (uint16_t)run->count);
        buffer_add_u32(out, numbers[run->segment] - 1);
        buffer_add_u16(out, (uint16_t)run->slot);
    }
    free(numbers);
}

void map_encode(const struct map *map, struct buffer *out)
{
    size_t start = out->length;
    format_write(&format, out);
    buffer_add_u64(out, map->file_size);
    encode_headers(map, out);
    encode_runs(map, out);
    buffer_add_u64(out, XXH3_64bits(out->data + start, out->length - start));
}

static bool decode_headers(struct map *map, struct reader *reader)
{
    map->file_size = reader_u64(reader);
    for (size_t i = 0; i < HEADER_COUNT; i++) {
        uint16_t length = reader_u16(reader);
        if (length > HEADER_SIZE)
            return false;
        reader_copy(reader, map->headers + i * HEADER_SIZE, length);
    }
    return map->file_size <= block_offset(BLOCK_LIMIT) &&
           (map->file_size == 0 || map->file_size % BLOCK_SIZE == BLOCKS_START);
}

static bool decode_segments(struct map *map, struct reader *reader)
{
    uint32_t count = reader_u32(reader);
    if (count > reader->left / ID_LENGTH)
        return false;
    map->segments = memory_new((size_t)count + 1, sizeof(struct id));
    map->segment_count = count;
    for (size_t i = 0; i < count; i++) {
        char text[ID_LENGTH + 1] = "";
        reader_copy(reader, text, ID_LENGTH);
        map->segments[i] = id_parse(text);
        if (!id_is_set(&map->segments[i]))
            return false;
    }
    return true;
}

static bool decode_runs(struct map *map, struct reader *reader)
{
    uint32_t count = reader_u32(reader);
    if (count > reader->left / RUN_ENCODED_SIZE)
        return false;
    uint32_t end = 0;
    for (size_t i = 0; i < count; i++) {
        struct run run;
        run.block = reader_u32(reader);
        run.count = reader_u16(reader);
        run.segment = reader_u32(reader);
        run.slot = reader_u16(reader);
        if (run.block < end || run.block >= BLOCK_LIMIT || run.count == 0 ||
            run.segment >= map->segment_count || run.slot + run.count > SEGMENT_SLOTS)
            return false;
        end = run_end(&run);
        insert_run(map, i, run);
    }
    return count == 0 || block_offset(end) <= map->file_size;
}

struct map *map_decode(const void *bytes, size_t length, struct error *err)
{
    struct reader whole = reader_of(bytes, length);
    size_t covered = length - MIN(length, sizeof(uint64_t));
    struct reader reader = reader_of(reader_take(&whole, covered), covered);
    if (!format_read(&format, NULL, &reader, err))
        return NULL;
    if (reader_u64(&whole) != XXH3_64bits(bytes, covered)) {
        format_damaged(&format, NULL, "checksum mismatch", err);
        return NULL;
    }

    struct map *map = map_new();
    if (decode_headers(map, &reader) && decode_segments(map, &reader) &&
        decode_runs(map, &reader) && reader_done(&reader))
        return map;
    format_damaged(&format, NULL, "invalid contents", err);
    map_free(map);
    return NULL;
}
