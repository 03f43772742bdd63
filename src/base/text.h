/* base/text.h - NUL-terminated strings. */
#ifndef BROOD_BASE_TEXT_H
#define BROOD_BASE_TEXT_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/macros.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* NULL equals only NULL. */
bool text_equal(const char *left, const char *right);

/* What follows `prefix` in `text`, or NULL if it does not start so. */
const char *text_after(const char *text, const char *prefix);

/* Changes the ASCII capitals in `text`, as DuckDB folds names. Returns it. */
char *text_lowercase(char *text);

/* The caller frees these. A copy of NULL is NULL. */
MUST_USE char *text_copy(const char *text);
MUST_USE PRINTF_LIKE(1, 2) char *text_format(const char *format, ...);

/* Formats into `out`. Text that does not fit is cut between UTF-8 characters. */
PRINTF_LIKE(3, 4) void text_write(char *out, size_t size, const char *format, ...);
PRINTF_LIKE(3, 0) void text_vwrite(char *out, size_t size, const char *format, va_list arguments);

bool text_is_utf8(const char *bytes, size_t length);

/* A decimal integer and nothing else. */
MUST_USE bool text_to_integer(const char *text, int64_t *value);

/* on, off, true, false, yes, no, 1 or 0, in any letter case. */
MUST_USE bool text_to_bool(const char *text, bool *value);

/* A duration such as "250ms", "1.5s", "15m", "2 hours" or "7d". A bare number counts
 * `bare_unit` microseconds. */
MUST_USE bool text_to_duration(const char *text, int64_t bare_unit, int64_t *microseconds);

/* A size such as "4096", "64kB", "256MB" or "2GiB". Every unit is a power of 1024. */
MUST_USE bool text_to_size(const char *text, int64_t *bytes);

#endif
