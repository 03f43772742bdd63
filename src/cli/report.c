#include <stdio.h>

#include "base/error.h"
#include "cli/commands.h"

int report(const struct error *err, int status)
{
    fprintf(stderr, "brood: %s\n", err->message);
    if (err->hint[0])
        fprintf(stderr, "hint: %s\n", err->hint);
    return status;
}
