/* cli/shell/editor.h - the shell at a terminal: line editing and history. */
#ifndef BROOD_CLI_SHELL_EDITOR_H
#define BROOD_CLI_SHELL_EDITOR_H

#include "cli/shell/shell.h"

/* Reads and runs statements until the user quits. Fails only if the server is gone for good. */
MUST_USE bool editor_run(struct shell *shell, struct error *err);

#endif
