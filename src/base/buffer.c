#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/memory.h"

void buffer_free(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){0};
}

void buffer_grow(struct buffer *buffer, size_t more)
{
    size_t needed = buffer->length + more + 1;
    buffer->capacity = MAX(needed, MAX(2 * buffer->capacity, 256));
    buffer->data = memory_resize(buffer->data, buffer->capacity, 1);
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t length = (size_t)vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);

    va_start(arguments, format);
    vsnprintf(buffer_reserve(buffer, length + 1), length + 1, format, arguments);
    va_end(arguments);
    buffer->length += length;
}

void buffer_consume(struct buffer *buffer, size_t length)
{
    buffer->length -= length;
    if (length > 0)
        memmove(buffer->data, buffer->data + length, buffer->length);
}

char *buffer_text(struct buffer *buffer)
{
    *buffer_reserve(buffer, 1) = '\0';
    return buffer->data;
}
