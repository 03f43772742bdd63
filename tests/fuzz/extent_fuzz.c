/* An extent's row that decodes has a part for all of its bytes, and only slots that exist. */
#include <stdlib.h>

#include "base/reader.h"
#include "depot/extents.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct reader input = reader_of(data, size);
    json_int_t bytes = (int32_t)reader_u32(&input);
    struct buffer parts = {0};
    buffer_add_text(&parts, "BROODEXT");
    buffer_add_u32(&parts, 1);
    buffer_add(&parts, input.next, input.left);
    json_auto_t *row = json_pack("{s:I, s:o}", "bytes", bytes, "parts",
                                 json_stringn_nocheck(parts.data, parts.length));
    buffer_free(&parts);

    struct extent extent;
    struct error err;
    if (!extent_from_row(row, &extent, &err))
        return 0;
    if (extent.count > EXTENT_SLOTS || extent.count != howmany(extent.bytes, BLOCK_SIZE))
        abort();
    for (uint32_t i = 0; i < extent.count; i++) {
        if (extent.slots[i] >= SEGMENT_SLOTS)
            abort();
    }
    return 0;
}
