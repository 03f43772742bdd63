/* engine/flatbuffer.h - writes a FlatBuffer, as Arrow's metadata is, from its root down.
 *
 * Positions count from the start of the buffer, which holds nothing else. Each object is made with
 * the position `from` that is to refer to it: FLAT_ROOT, a field, or an element of a vector. */
#ifndef BROOD_ENGINE_FLATBUFFER_H
#define BROOD_ENGINE_FLATBUFFER_H

#include "base/buffer.h"

#define FLAT_ROOT           0
#define FLAT_REFERENCE_SIZE 4

/* Empties the buffer. */
void flat_begin(struct buffer *flat);

/* A table whose fields are all absent so far. */
size_t flat_table(struct buffer *flat, size_t from, size_t fields);

/* Makes a field present, and returns its position. */
size_t flat_field(struct buffer *flat, size_t table, size_t field);

/* For a scalar of any width. */
void flat_set(struct buffer *flat, size_t table, size_t field, int64_t value);

/* Returns the position of the first element. With `elements` NULL they are zeroed. */
size_t flat_vector(struct buffer *flat, size_t from, const void *elements, size_t count,
                   size_t size);

void flat_string(struct buffer *flat, size_t from, const char *text);

/* Pads it to a multiple of eight bytes. */
void flat_end(struct buffer *flat);

#endif
