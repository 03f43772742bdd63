/* cli/shell/rows.h - prints a statement's rows as they arrive, as a table, as CSV or as JSON. */
#ifndef BROOD_CLI_SHELL_ROWS_H
#define BROOD_CLI_SHELL_ROWS_H

#include <libpq-fe.h>
#include <stdbool.h>
#include <stdint.h>

struct rows_style {
    enum {
        FORMAT_TABLE,
        FORMAT_CSV,
        FORMAT_JSON
    } format;
    bool for_spreadsheet; /* CSV in which no text is taken for a formula */
    bool expanded;
    uint64_t most_rows; /* that a table shows */
};

/* Starts out zeroed but for its style. */
struct rows {
    struct rows_style style;
    bool has_begun;
    uint64_t count;
    struct table *table;
};

/* Returns false for a name that is none of "table", "csv" and "json". */
bool rows_set_format(struct rows_style *style, const char *name);

/* Takes the next part of one result. */
void rows_add(struct rows *rows, const PGresult *result);

/* JSON that is not whole stays open, so that it cannot be taken for the full result. */
void rows_finish(struct rows *rows, bool is_whole);

/* Prints data as it is, but on a terminal without control characters. */
void rows_print_raw(const char *bytes, size_t length);

#endif
