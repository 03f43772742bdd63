#include "engine/flatbuffer.h"

_Static_assert(BYTE_ORDER == LITTLE_ENDIAN, "numbers are written as they are in memory");

/* Every field gets this much, so none needs a size or an alignment of its own. */
#define SLOT 8

static size_t add_zeros(struct buffer *flat, size_t count)
{
    memset(buffer_reserve(flat, count), 0, count);
    flat->length += count;
    return flat->length - count;
}

/* Tables and vectors start with a word of 32 bits, after which their contents are aligned. */
static size_t begin_object(struct buffer *flat, size_t from, size_t word)
{
    add_zeros(flat, (SLOT + 4 - flat->length % SLOT) % SLOT);
    size_t start = flat->length;
    memcpy(flat->data + from, &(uint32_t){(uint32_t)(start - from)}, FLAT_REFERENCE_SIZE);
    buffer_add(flat, &(uint32_t){(uint32_t)word}, 4);
    return start;
}

void flat_begin(struct buffer *flat)
{
    flat->length = 0;
    add_zeros(flat, FLAT_REFERENCE_SIZE);
}

size_t flat_table(struct buffer *flat, size_t from, size_t fields)
{
    add_zeros(flat, flat->length % 2);
    size_t directory = flat->length;
    uint16_t sizes[] = {(uint16_t)(4 + 2 * fields), (uint16_t)(4 + SLOT * fields)};
    buffer_add(flat, sizes, sizeof sizes);
    add_zeros(flat, 2 * fields);

    size_t table = begin_object(flat, from, 0);
    memcpy(flat->data + table, &(uint32_t){(uint32_t)(table - directory)}, 4);
    add_zeros(flat, SLOT * fields);
    return table;
}

size_t flat_field(struct buffer *flat, size_t table, size_t field)
{
    uint32_t to_directory;
    memcpy(&to_directory, flat->data + table, sizeof to_directory);
    uint16_t offset = (uint16_t)(4 + SLOT * field);
    memcpy(flat->data + table - to_directory + 4 + 2 * field, &offset, sizeof offset);
    return table + offset;
}

void flat_set(struct buffer *flat, size_t table, size_t field, int64_t value)
{
    memcpy(flat->data + flat_field(flat, table, field), &value, SLOT);
}

size_t flat_vector(struct buffer *flat, size_t from, const void *elements, size_t count,
                   size_t size)
{
    begin_object(flat, from, count);
    size_t first = add_zeros(flat, count * size);
    if (elements)
        memcpy(flat->data + first, elements, count * size);
    return first;
}

void flat_string(struct buffer *flat, size_t from, const char *text)
{
    flat_vector(flat, from, text, strlen(text), 1);
    add_zeros(flat, 1);
}

void flat_end(struct buffer *flat)
{
    add_zeros(flat, -flat->length % SLOT);
}
