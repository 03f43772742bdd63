/* pg/escape.h - quoting for arrays, JSON and COPY. A value is first written plainly at the end of
 * a buffer, and rewritten there only if it needs to be, which is rare. */
#ifndef BROOD_PG_ESCAPE_H
#define BROOD_PG_ESCAPE_H

#include <stdbool.h>

#include "base/buffer.h"

enum {
    ESCAPE_QUOTE_ONLY = -1, /* stays as it is, but the value needs quotes */
    ESCAPE_UNICODE = -2,    /* becomes u00XX */
    ESCAPE_OCTAL = -3,      /* becomes three octal digits */
};

struct pg_escapes {
    char quote; /* goes around a rewritten value; 0 for none */
    char escape;
    int16_t special[256]; /* 0 for a plain byte, one of the above, or what follows `escape` */
};

/* Rewrites the bytes from `start` to the end of `out`. */
void pg_escape(struct buffer *out, size_t start, const struct pg_escapes *escapes);

static inline bool pg_needs_escape(const char *text, size_t length,
                                   const struct pg_escapes *escapes)
{
    int found = 0;
    for (size_t i = 0; i < length; i++)
        found |= escapes->special[(uint8_t)text[i]];
    return found != 0;
}

/* These make the bytes from `start` an element of an array, and a JSON string. */
void pg_escape_element(struct buffer *out, size_t start);
void pg_escape_json(struct buffer *out, size_t start);

#endif
