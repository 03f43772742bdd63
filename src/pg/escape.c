#include "pg/escape.h"

#include <strings.h>

void pg_escape(struct buffer *out, size_t start, const struct pg_escapes *escapes)
{
    size_t end = out->length;
    if (escapes->quote)
        buffer_add(out, &escapes->quote, 1);
    for (size_t i = start; i < end; i++) {
        uint8_t byte = (uint8_t)out->data[i];
        int special = escapes->special[byte];
        if (special == 0 || special == ESCAPE_QUOTE_ONLY) {
            buffer_add_u8(out, byte);
            continue;
        }
        buffer_add(out, &escapes->escape, 1);
        if (special == ESCAPE_UNICODE)
            buffer_printf(out, "u%04x", byte);
        else if (special == ESCAPE_OCTAL)
            buffer_printf(out, "%03o", byte);
        else
            buffer_add_u8(out, (uint8_t)special);
    }
    if (escapes->quote)
        buffer_add(out, &escapes->quote, 1);
    memmove(out->data + start, out->data + end, out->length - end);
    out->length -= end - start;
}

void pg_escape_element(struct buffer *out, size_t start)
{
    static const struct pg_escapes escapes = {
        .quote = '"',
        .escape = '\\',
        .special = {['\t' ... '\r'] = ESCAPE_QUOTE_ONLY,
                    [' '] = ESCAPE_QUOTE_ONLY,
                    [','] = ESCAPE_QUOTE_ONLY,
                    ['{'] = ESCAPE_QUOTE_ONLY,
                    ['}'] = ESCAPE_QUOTE_ONLY,
                    ['"'] = '"',
                    ['\\'] = '\\'},
    };
    const char *text = out->data + start;
    size_t length = out->length - start;
    if (length == 0 || pg_needs_escape(text, length, &escapes) ||
        (length == 4 && strncasecmp(text, "null", 4) == 0))
        pg_escape(out, start, &escapes);
}

void pg_escape_json(struct buffer *out, size_t start)
{
    static const struct pg_escapes escapes = {
        .quote = '"',
        .escape = '\\',
        .special = {[0 ... '\a'] = ESCAPE_UNICODE,
                    ['\b'] = 'b',
                    ['\t'] = 't',
                    ['\n'] = 'n',
                    ['\v'] = ESCAPE_UNICODE,
                    ['\f'] = 'f',
                    ['\r'] = 'r',
                    [14 ... 31] = ESCAPE_UNICODE,
                    ['"'] = '"',
                    ['\\'] = '\\'},
    };
    pg_escape(out, start, &escapes);
}
