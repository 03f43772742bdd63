/* cli/completion.h - completion scripts for shells, written from the table of commands. */
#ifndef BROOD_CLI_COMPLETION_H
#define BROOD_CLI_COMPLETION_H

#include "cli/command.h"

MUST_USE bool completion_print(const struct invocation *call, struct error *err);

#endif
