/* A map that decodes is well formed, and encodes to one that names the same blocks. */
#include <stdlib.h>
#include <xxhash.h>

#include "base/buffer.h"
#include "base/error.h"
#include "store/map.h"

static void check(bool holds)
{
    if (!holds)
        abort();
}

static void decode(const void *bytes, size_t length)
{
    struct error err;
    struct map *map = map_decode(bytes, length, &err);
    if (!map)
        return;
    struct buffer encoded = {0};
    map_encode(map, &encoded);
    struct map *again = map_decode(encoded.data, encoded.length, &err);
    check(again && map_run_count(again) == map_run_count(map));
    for (size_t i = 0; i < map_run_count(map); i++) {
        const struct run *run = map_run(map, i);
        const struct run *same = map_find(again, run->block + run->count - 1);
        check(same == map_run(again, i) && same->slot == run->slot);
        check(id_equal(map_segment(map, run->segment), map_segment(again, same->segment)));
        check(block_offset(run->block + run->count) <= map_file_size(map));
    }
    map_free(again);
    map_free(map);
    buffer_free(&encoded);
}

/* Chance never finds a checksum, so the input is also laid over a valid map and signed. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    decode(data, size);

    struct map *map = map_new();
    struct id segment = id_parse("00000000-0000-4000-8000-000000000000");
    map_set_block(map, 1, &segment, 0);
    map_set_block(map, 5, &segment, 1);
    struct buffer bytes = {0};
    map_encode(map, &bytes);
    bytes.length -= sizeof(uint64_t);
    for (size_t i = 0; i < size; i++) {
        if (i == bytes.length)
            buffer_add_u8(&bytes, 0);
        bytes.data[i] = (char)(bytes.data[i] ^ data[i]);
    }
    buffer_add_u64(&bytes, XXH3_64bits(bytes.data, bytes.length));
    decode(bytes.data, bytes.length);
    buffer_free(&bytes);
    map_free(map);
    return 0;
}
