/* cli/terminal.h - showing other people's text on a terminal, which must never obey it. */
#ifndef BROOD_CLI_TERMINAL_H
#define BROOD_CLI_TERMINAL_H

#include <stdio.h>

struct buffer;

#define ERASE_LINE "\033[K"

/* Appends `text` with escapes, such as \n and \x1b, for control characters, changes of direction
 * and bytes that are not UTF-8. Text wider than `most` columns is cut and ends in an ellipsis.
 * Returns how many columns it takes. `out` may be NULL, to measure. */
size_t terminal_add_text(struct buffer *out, const char *text, size_t length, size_t most);

/* Prints `text` likewise, but with its line breaks, and then one more. */
void terminal_print_lines(FILE *out, const char *text);

#endif
