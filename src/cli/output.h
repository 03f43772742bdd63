/* cli/output.h - what commands print: results on standard output, errors on standard error. */
#ifndef BROOD_CLI_OUTPUT_H
#define BROOD_CLI_OUTPUT_H

#include <stdint.h>

#include "cli/command.h"

#define EXIT_USAGE 2

struct exit_status {
    int code;
    const char *meaning;
    const char *sqlstates[5]; /* beginnings of those that lead to it */
};

/* Ended by one without a meaning. */
extern const struct exit_status exit_statuses[];

int output_exit_status(const struct error *err);
void output_error(const struct error *err, bool as_json);

void output_json(const json_t *value);

/* Prints `result` under --json, and otherwise the sentence, which may hold users' text. */
PRINTF_LIKE(3, 4)
void output_result(const struct invocation *call, const json_t *result, const char *format, ...);

struct size_text {
    char text[16];
};

/* As in "12.3 MiB". */
struct size_text output_size(uint64_t bytes);

#endif
