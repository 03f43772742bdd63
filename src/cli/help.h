/* cli/help.h - what --help prints. */
#ifndef BROOD_CLI_HELP_H
#define BROOD_CLI_HELP_H

#include <stdio.h>

struct command;

/* The commands that start with `noun`, or all of them if it is NULL. */
void help_print_list(FILE *out, const char *noun);

void help_print_command(const struct command *command);

#endif
