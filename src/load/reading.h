/* load/reading.h - the ways in which a column of text can be read as values, as SQL.
 *
 * Casts are too forgiving to decide that: they read "1.5" as the integer 2 and "007" as 7. So a
 * value fits a reading only if it also matches that reading's pattern. */
#ifndef BROOD_LOAD_READING_H
#define BROOD_LOAD_READING_H

#include <stdbool.h>
#include <stdint.h>

struct buffer;

/* A set of readings, one bit for each. Of those that fit, the lowest is preferred. */
typedef uint32_t readings;

enum reading_trait {
    READS_NOTHING = 1 << 0, /* fits a column without values */
    READS_BOOLEAN = 1 << 1,
    READS_NUMBER = 1 << 2,
    READS_TIME = 1 << 3,
    READS_POINT = 1 << 4, /* as the decimal mark */
    READS_COMMA = 1 << 5,
    READS_DAY_FIRST = 1 << 6,
    READS_MONTH_FIRST = 1 << 7,
    READS_GROUPS = 1 << 8, /* of thousands */
    READS_ALMOST = 1 << 9, /* never chosen: it only tells that text resembles numbers */
};

/* Those that have any of the traits. */
readings readings_with(unsigned traits);

/* The preferred one alone, or none. */
static inline readings readings_first(readings set)
{
    return set & -set;
}

/* These add an expression over the VARCHAR `value`, which is SQL. */

/* Whether it fits all of `set`. */
void readings_add_test(struct buffer *sql, readings set, const char *value);

/* The set of those that it fits. */
void readings_add_survey(struct buffer *sql, const char *value);

/* What it is read as. Raises an error of class 22 unless it fits or is blank.
 * With `as_text` a number is only respelled the way SQL writes it. */
void reading_add_value(struct buffer *sql, readings one, const char *value, bool as_text);

#endif
