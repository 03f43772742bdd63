/* store/format.h - how every stored format begins: eight bytes that name it, then its version. */
#ifndef BROOD_STORE_FORMAT_H
#define BROOD_STORE_FORMAT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/macros.h"

struct buffer;
struct error;
struct reader;

#define FORMAT_MAGIC_SIZE 8
#define FORMAT_SIZE       (FORMAT_MAGIC_SIZE + sizeof(uint32_t))

struct format {
    const char *noun; /* for errors */
    const char *magic;
    uint32_t version;
};

void format_write(const struct format *format, struct buffer *out);

/* Another magic is XX001 and a newer version 0A000. `name` may be NULL. */
MUST_USE bool format_read(const struct format *format, const char *name, struct reader *reader,
                          struct error *err);

/* Reports XX001 and returns false. `name` may be NULL. */
bool format_damaged(const struct format *format, const char *name, const char *reason,
                    struct error *err);

/* Whether a block or a header of a DuckDB file starts with DuckDB's checksum of the rest. */
bool format_block_is_intact(const void *block, size_t size);

#endif
