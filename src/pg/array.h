/* pg/array.h - takes the text form of an array apart, one step at a time. Unlike Postgres it lets
 * inner arrays differ in length or be NULL, as DuckDB's lists may. */
#ifndef BROOD_PG_ARRAY_H
#define BROOD_PG_ARRAY_H

#include "base/buffer.h"
#include "base/reader.h"

enum pg_array_step {
    ARRAY_OPEN,
    ARRAY_ELEMENT,
    ARRAY_NULL,
    ARRAY_CLOSE,
    ARRAY_END, /* the text ended with the outermost array */
    ARRAY_MALFORMED,
};

/* Set `text`, zero the rest, and free `element` afterwards. */
struct pg_array {
    struct reader text;
    struct buffer element; /* after ARRAY_ELEMENT: without its quotes and escapes */
    size_t depth;
    bool after_item;
};

enum pg_array_step pg_array_next(struct pg_array *array);

#endif
