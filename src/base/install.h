/* base/install.h - finds the files that were built or installed along with `brood`. */
#ifndef BROOD_BASE_INSTALL_H
#define BROOD_BASE_INSTALL_H

#include "base/macros.h"

/* The path of `name` under the prefix whose bin/ holds this program. The caller frees it. */
MUST_USE char *install_path(const char *name);

#endif
