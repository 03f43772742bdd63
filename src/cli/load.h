/* cli/load.h - what `brood load` and `brood sql` share: having the server read a local file. */
#ifndef BROOD_CLI_LOAD_H
#define BROOD_CLI_LOAD_H

#include "cli/command.h"

/* They settle what a file leaves open. The server takes each as a field of the same name. */
/* clang-format off */
#define READING_OPTIONS                                                                            \
    {"dates", "dmy|mdy", "whether 01/02/2024 has the day or the month first", 0},                  \
    {"decimal", "point|comma", "which of the two marks a number's fraction", 0},                   \
    {"encoding", "NAME", "the file's encoding, such as windows-1252 (UTF-8)", 0},                  \
    {"delimiter", "TEXT", "what separates the fields of a CSV file, or \"tab\"", 0},               \
    {"header", "LINE", "the line that names the columns, or 0 for none", 0},                       \
    {"null", "TEXT", "a field that means NULL, as an empty one does", 0},                          \
    {"totals", "keep|drop", "what to do with rows of totals", 0},                                  \
    {"types", "detect|text", "\"text\" keeps every CSV column as it is written (detect)", 0}
/* clang-format on */

/* As client_upload(), with progress. */
MUST_USE char *load_upload(const struct invocation *call, const char *file, struct error *err);

/* Uploads `file`, then posts `request` (which it takes) to `route`, with the upload's path and the
 * reading options added. Prints the reply's notes. The caller owns the reply. */
MUST_USE json_t *load_file(const struct invocation *call, const char *file, const char *route,
                           json_t *request, struct error *err);

#endif
