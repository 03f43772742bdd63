/* Any text that reads as a timestamp after 1970 reads the same once it is written out again. */
#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"

#define YEAR_9999 (2932532 * DAY)

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = memory_copy(data, size);
    int64_t wall, again;
    if (clock_parse(text, &wall) && wall >= 0 && wall < YEAR_9999 &&
        (!clock_parse(clock_format(wall).text, &again) || again != wall))
        abort();
    free(text);
    return 0;
}
