#include "pg/escape.h"

#include <stdio.h>
#include <strings.h>

enum {
    LONGEST_ESCAPE = sizeof "\\u0000" - 1,
    STRIDE = 4096, /* of bytes, for which room is made at once */
};

static inline bool stays(const struct pg_escapes *escapes, char byte)
{
    int special = escapes->special[(uint8_t)byte];
    return special == 0 || special == ESCAPE_QUOTE_ONLY;
}

static char *put_escape(char *at, const struct pg_escapes *escapes, uint8_t byte)
{
    int special = escapes->special[byte];
    *at++ = escapes->escape;
    if (special == ESCAPE_UNICODE)
        return at + sprintf(at, "u%04x", byte);
    if (special == ESCAPE_OCTAL)
        return at + sprintf(at, "%03o", byte);
    *at = (char)special;
    return at + 1;
}

/* The new text is written behind the old, and then moved over it. */
static void rewrite(struct buffer *out, size_t start, const struct pg_escapes *escapes)
{
    size_t end = out->length;
    for (size_t next = start; next < end; next += STRIDE) {
        size_t count = MIN(end - next, STRIDE);
        char *at = buffer_reserve(out, count * LONGEST_ESCAPE);
        const char *text = out->data + next;
        for (size_t i = 0; i < count; i++) {
            if (stays(escapes, text[i]))
                *at++ = text[i];
            else
                at = put_escape(at, escapes, (uint8_t)text[i]);
        }
        out->length = (size_t)(at - out->data);
    }
    memmove(out->data + start, out->data + end, out->length - end);
    out->length -= end - start;
}

void pg_escape(struct buffer *out, size_t start, const struct pg_escapes *escapes)
{
    size_t plain = start;
    while (plain < out->length && stays(escapes, out->data[plain]))
        plain++;
    if (plain < out->length)
        rewrite(out, plain, escapes);
    if (!escapes->quote)
        return;
    *(buffer_reserve(out, 2) + 1) = escapes->quote;
    memmove(out->data + start + 1, out->data + start, out->length - start);
    out->data[start] = escapes->quote;
    out->length += 2;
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
