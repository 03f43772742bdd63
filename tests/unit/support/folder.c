#include "support/folder.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/macros.h"

struct scratch scratch_new(void)
{
    struct scratch scratch = {"/dev/shm/brood-test-XXXXXX"};
    if (!mkdtemp(scratch.path))
        abort();
    return scratch;
}

static int remove_entry(const char *path, UNUSED const struct stat *status, UNUSED int kind,
                        UNUSED struct FTW *walk)
{
    return remove(path);
}

void scratch_remove(const struct scratch *scratch)
{
    nftw(scratch->path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}
