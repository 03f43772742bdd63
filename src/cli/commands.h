/* cli/commands.h - the commands of `brood`. Each takes the arguments after its name, ended by
 * NULL, and returns the exit status. */
#ifndef BROOD_CLI_COMMANDS_H
#define BROOD_CLI_COMMANDS_H

struct error;

#define EXIT_USAGE 2

int command_serve(char **arguments);

/* Prints the error, and returns `status`. */
int report(const struct error *err, int status);

#endif
