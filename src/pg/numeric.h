/* pg/numeric.h - decimal numbers of any size, in text and in the binary form of `numeric`. */
#ifndef BROOD_PG_NUMERIC_H
#define BROOD_PG_NUMERIC_H

#include <stdbool.h>

#include "base/buffer.h"
#include "base/reader.h"

/* A finite number. It points into the text that it was parsed from. */
struct pg_numeric {
    bool negative;
    const char *whole; /* the digits before the point, as written */
    int64_t whole_count;
    const char *fraction;
    int64_t fraction_count;
    int64_t exponent;

    int64_t integer_digits; /* that the value needs before the point */
    int64_t needed_scale;   /* and after it */
    int64_t written_scale;  /* with its trailing zeros */
};

/* Reads a sign, digits with an optional point, and an optional exponent. Refuses what Postgres
 * has no room for: over 131072 digits before the point or 16383 after it. */
MUST_USE bool pg_numeric_parse(struct reader text, struct pg_numeric *number);

/* Without an exponent, and with `written_scale` digits after the point. */
void pg_numeric_add_text(struct buffer *out, const struct pg_numeric *number);
void pg_numeric_add_binary(struct buffer *out, const struct pg_numeric *number);

/* The binary form of `magnitude` divided by 10 to the power of `scale`. Zero is not negative. */
void pg_numeric_add_scaled(struct buffer *out, bool negative, unsigned __int128 magnitude,
                           unsigned scale);

/* Turns the binary form into text, which may be NaN, Infinity or -Infinity. */
MUST_USE bool pg_numeric_binary_to_text(struct reader *in, struct buffer *out);

#endif
