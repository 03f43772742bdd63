/* cache/limits.h - the largest key and value of the result cache. Larger ones are not cached. */
#ifndef BROOD_CACHE_LIMITS_H
#define BROOD_CACHE_LIMITS_H

#include "base/macros.h"

#define CACHE_MOST_KEY   (256 * KIB)
#define CACHE_MOST_VALUE (4 * MIB)

#endif
