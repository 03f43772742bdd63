/* cli/table.h - rows aligned for people, on standard output.
 *
 * Widths come from the first rows, so any number can stream through. On a terminal wide columns are
 * cut to fit; what still does not fit, and a single row that would be cut, is shown a field a line.
 * Elsewhere nothing is cut. */
#ifndef BROOD_CLI_TABLE_H
#define BROOD_CLI_TABLE_H

#include <stdbool.h>
#include <stddef.h>

#include "base/macros.h"

struct table;

/* `expanded` asks for a field a line in any case. */
MUST_USE struct table *table_new(bool expanded);

/* All columns come first. */
void table_add_column(struct table *table, const char *name, bool is_number);

/* Cells come row by row. */
void table_add_cell(struct table *table, const char *text);

/* Prints what is left, and frees the table. Accepts NULL. */
void table_finish(struct table *table);

#endif
