/* load/layout.h - finds the delimiter and the header of a CSV file from its first bytes. No I/O.
 *
 * DuckDB's sniffer settles for whatever parses, if need be by skipping rows or by taking each line
 * as one field. This decides only what is plain to see, and DuckDB then reads strictly. */
#ifndef BROOD_LOAD_LAYOUT_H
#define BROOD_LOAD_LAYOUT_H

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/macros.h"

struct error;

#define LAYOUT_MOST_COLUMNS 1600 /* as in PostgreSQL */
#define LAYOUT_FIND_HEADER  (-1)

struct layout {
    char delimiter[5];
    int64_t header_line; /* from 1; 0 if there is none */
    size_t skipped_rows; /* before the data, the header among them */
    size_t titles;       /* rows above the header that are not blank */
    bool is_padded;      /* with a space after each delimiter, which is no part of a value */
    json_t *names;       /* of the columns, "" where one has none. The caller frees it */
};

/* `head` is UTF-8 and ends with a line. Fills in `layout`, keeping its delimiter unless that is
 * empty, and its header line unless that is LAYOUT_FIND_HEADER. */
MUST_USE bool layout_find(struct layout *layout, const char *head, struct error *err);

#endif
