#include "store/format.h"

#include "base/buffer.h"
#include "base/error.h"
#include "base/reader.h"

void format_write(const struct format *format, struct buffer *out)
{
    buffer_add(out, format->magic, FORMAT_MAGIC_SIZE);
    buffer_add_u32(out, format->version);
}

bool format_read(const struct format *format, const char *name, struct reader *reader,
                 struct error *err)
{
    const char *magic = reader_take(reader, FORMAT_MAGIC_SIZE);
    uint32_t version = reader_u32(reader);
    if (version == 0 || memcmp(magic, format->magic, FORMAT_MAGIC_SIZE) != 0)
        return format_damaged(format, name, "invalid header", err);
    if (version > format->version) {
        error_set(err, SQLSTATE_FEATURE_NOT_SUPPORTED,
                  "cannot read a %s of format version %u: this server supports version %u",
                  format->noun, version, format->version);
        return error_hint(err, "It was written by a newer version of Brood.");
    }
    return true;
}

bool format_damaged(const struct format *format, const char *name, const char *reason,
                    struct error *err)
{
    if (!name)
        return error_set(err, SQLSTATE_DATA_CORRUPTED, "%s is damaged: %s", format->noun, reason);
    return error_set(err, SQLSTATE_DATA_CORRUPTED, "%s \"%s\" is damaged: %s", format->noun, name,
                     reason);
}

static uint64_t word_at(const void *block, size_t offset)
{
    uint64_t word;
    memcpy(&word, (const char *)block + offset, sizeof word);
    return le64toh(word);
}

bool format_block_is_intact(const void *block, size_t size)
{
    uint64_t checksum = 5381;
    for (size_t offset = sizeof checksum; offset < size; offset += sizeof checksum)
        checksum ^= word_at(block, offset) * UINT64_C(0xbf58476d1ce4e5b9);
    return checksum == word_at(block, 0);
}
