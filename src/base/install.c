#include "base/install.h"

#include <libgen.h>
#include <limits.h>
#include <stdlib.h>

#include "base/text.h"

char *install_path(const char *name)
{
    char program[PATH_MAX];
    const char *prefix = realpath("/proc/self/exe", program) ? dirname(dirname(program)) : ".";
    return text_format("%s/%s", prefix, name);
}
