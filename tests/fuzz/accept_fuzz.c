/* An Accept header. Whatever it says, the choice is one of the offers or none. */
#include <stdint.h>
#include <stdlib.h>

#include "base/memory.h"
#include "http/accept.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const offers[] = {"application/json", "text/csv; charset=utf-8"};
    char *header = memory_copy(data, size);
    int choice = accept_choose(header, offers, COUNT_OF(offers));
    if (choice < -1 || choice >= (int)COUNT_OF(offers))
        abort();
    free(header);
    return 0;
}
