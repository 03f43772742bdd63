/* cli/commands.h - every command of `brood`. */
#ifndef BROOD_CLI_COMMANDS_H
#define BROOD_CLI_COMMANDS_H

#include "cli/command.h"

/* Each is an array, ended by a command without a name. */
extern const struct command serve_commands[];
extern const struct command recover_commands[];
extern const struct command demo_commands[];
extern const struct command sql_commands[];
extern const struct command load_commands[];
extern const struct command transfer_commands[];
extern const struct command upkeep_commands[];
extern const struct command people_commands[];
extern const struct command share_commands[];
extern const struct command sync_commands[];
extern const struct command compute_commands[];
extern const struct command manual_commands[];

/* In the order that help lists them; NULL past the last. */
const struct command *command_at(size_t index);

/* The rest of the command's name if it starts with the word `noun`: its verb, or "". Else NULL. */
const char *command_verb(const struct command *command, const char *noun);

#endif
