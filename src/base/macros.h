/* base/macros.h - compiler attributes and the few macros that every folder needs. */
#ifndef BROOD_BASE_MACROS_H
#define BROOD_BASE_MACROS_H

#include <sys/param.h> /* MIN and MAX */

#define MUST_USE                      __attribute__((warn_unused_result))
#define UNUSED                        __attribute__((unused))
#define PRINTF_LIKE(format_at, first) __attribute__((format(printf, format_at, first)))

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define GIB ((size_t)1 << 30)

#endif
