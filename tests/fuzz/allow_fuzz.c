/* A list for --sync-allow. Whatever it says, a host that it allows at an address is one that it
 * allows at some address. */
#include <stdint.h>

#include "base/memory.h"
#include "sync/allow.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *list = memory_copy(data, size);
    struct error err;
    if (allow_check_list(list, &err) && allow_check(list, "a.b", 1, "10.0.0.1", &err) &&
        !allow_check(list, "a.b", 1, NULL, &err))
        abort();
    free(list);
    return 0;
}
