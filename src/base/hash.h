/* base/hash.h - uthash, and the one step that it lacks. */
#ifndef BROOD_BASE_HASH_H
#define BROOD_BASE_HASH_H

#include <uthash.h>

/* Empties a table whose items have the handle `hh`, and calls `release` on each. */
#define HASH_RELEASE(table, release)                                                               \
    do {                                                                                           \
        __typeof__(table) item_ = (table);                                                         \
        HASH_CLEAR(hh, table);                                                                     \
        for (__typeof__(table) next_; item_; item_ = next_) {                                      \
            next_ = item_->hh.next;                                                                \
            (release)(item_);                                                                      \
        }                                                                                          \
    } while (0)

#endif
