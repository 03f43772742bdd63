#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"
#include "cli/commands.h"

static const struct command {
    const char *name;
    int (*run)(char **arguments);
    const char *summary;
} commands[] = {
    {"serve", command_serve, "run the server"},
};

static int print_usage(FILE *out, int status)
{
    fputs("Usage: brood COMMAND [OPTION]...\n\n", out);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        fprintf(out, "  %-10s %s\n", commands[i].name, commands[i].summary);
    fputs("\n`brood COMMAND --help` describes a command.\n", out);
    return status;
}

int main(int count, char **arguments)
{
    if (count < 2)
        return print_usage(stderr, EXIT_USAGE);
    if (text_equal(arguments[1], "--help"))
        return print_usage(stdout, EXIT_SUCCESS);
    if (text_equal(arguments[1], "--version")) {
        puts("brood " BROOD_VERSION);
        return EXIT_SUCCESS;
    }
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (text_equal(arguments[1], commands[i].name))
            return commands[i].run(arguments + 2);
    }
    fprintf(stderr, "brood: unknown command \"%s\"\n\n", arguments[1]);
    return print_usage(stderr, EXIT_USAGE);
}
