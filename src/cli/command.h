/* cli/command.h - a command of `brood`, as data. The one description drives parsing, --help, the
 * man page and shell completion. To add a command, define it in its own file and name it in
 * commands.h and commands.c. */
#ifndef BROOD_CLI_COMMAND_H
#define BROOD_CLI_COMMAND_H

#include <jansson.h>
#include <stdbool.h>

#include "base/error.h"
#include "client/client.h"

struct command_option {
    const char *name;  /* without its dashes */
    const char *value; /* NULL for a flag. FILE and DIR complete as such; "a|b" lists choices */
    const char *help;
    char letter; /* for a short form, or 0 */
};

struct invocation {
    const struct command *command;
    char **words;          /* all that follows the command's name, ended by NULL */
    const char **operands; /* those that are not options; NULL for an optional one left out */
    json_t *options;       /* by name: the text given, or true for a flag */
    bool json;             /* --json */
    struct client *client; /* for COMMAND_CLIENT */
};

enum command_kind {
    COMMAND_CLIENT, /* takes --url, --token, --data, --ca-cert and --json, and gets a client */
    COMMAND_LOCAL,  /* takes only its own options, among which may be JSON_OPTION */
    COMMAND_SERVER, /* takes the server's options, and reads `words` itself */
};

struct command {
    const char *name;     /* one word, or a noun and a verb */
    const char *operands; /* as in "FILE [DB.]TABLE [NOTE]"; may be NULL */
    const char *summary;
    const char *description;              /* paragraphs, one a line; may be NULL */
    const char *examples;                 /* shell commands, one a line */
    const struct command_option *options; /* see OPTIONS(); may be NULL */
    enum command_kind kind;
    /* On failure the frame prints `err`, and picks the exit status by its SQLSTATE. */
    bool (*run)(const struct invocation *call, struct error *err);
    const void *detail; /* for a `run` that several commands share */
};

#define OPTIONS(...) ((const struct command_option[]){__VA_ARGS__, {0}})
#define JSON_OPTION                                                                                \
    {                                                                                              \
        "json", NULL, "print the result, or the error, as JSON", 0                                 \
    }

/* The option's value, or NULL if it was not given. */
const char *option_text(const struct invocation *call, const char *name);
bool option_flag(const struct invocation *call, const char *name);

/* Every option that the command takes, ended by one without a name. The caller frees the array. */
MUST_USE struct command_option *command_options(const struct command *command);

/* Fills all of `call` but its client. Call invocation_free() even after a failure. */
MUST_USE bool invocation_parse(struct invocation *call, const struct command *command, char **words,
                               struct error *err);
void invocation_free(struct invocation *call);

#endif
