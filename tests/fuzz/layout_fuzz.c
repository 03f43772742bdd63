/* Any text either has a layout that makes sense, or is refused with a reason. */
#include <assert.h>

#include "base/error.h"
#include "base/memory.h"
#include "load/layout.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *head = memory_copy(data, size);
    struct layout layout = {.header_line = (int64_t)(size % 4) + LAYOUT_FIND_HEADER};
    struct error err = {0};
    if (layout_find(&layout, head, &err)) {
        assert(layout.delimiter[0] && json_array_size(layout.names) > 0);
        assert((int64_t)layout.skipped_rows <= layout.header_line);
    } else {
        assert(err.message[0]);
    }
    json_decref(layout.names);
    free(head);
    return 0;
}
