/* cli/shell/backslash.h - the shell's own commands, such as \d. */
#ifndef BROOD_CLI_SHELL_BACKSLASH_H
#define BROOD_CLI_SHELL_BACKSLASH_H

#include "base/buffer.h"
#include "cli/shell/shell.h"

/* `line` is what follows the backslash, and is changed. A command that stands for a statement adds
 * it to `sql`, for the caller to run. */
MUST_USE bool backslash_run(struct shell *shell, char *line, struct buffer *sql, struct error *err);

#endif
