/* brood-duckling, which only `brood serve` runs. */
#include <unistd.h>

#include "base/text.h"
#include "duckling/zygote.h"
#include "ipc/zygote.h"

int main(int count, char **arguments)
{
    bool sandboxed = count < 2 || !text_equal(arguments[1], ZYGOTE_NO_SANDBOX);
    _exit(zygote_run(sandboxed)); /* without waiting for DuckDB to take itself apart */
}
