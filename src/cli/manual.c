#include <stdlib.h>

#include "cli/commands.h"
#include "cli/completion.h"
#include "cli/output.h"

/* Prints `text` as roff, with `line_break` between its lines. */
static void print_roff(const char *text, const char *line_break)
{
    fputs("\\&", stdout);
    for (; *text; text++) {
        if (*text == '\n')
            printf("%s\\&", line_break);
        else if (*text == '\\')
            fputs("\\e", stdout);
        else if (*text == '-')
            fputs("\\-", stdout);
        else if (*text == '\'')
            fputs("\\(aq", stdout);
        else if (*text == '`')
            fputs("\\(ga", stdout);
        else
            putchar(*text);
    }
    putchar('\n');
}

static void print_option(const struct command_option *option)
{
    puts(".TP\n.B");
    char usage[128];
    snprintf(usage, sizeof usage, "%.*s--%s %s", option->letter ? 4 : 0,
             (char[]){'-', option->letter, ',', ' ', 0}, option->name,
             option->value ? option->value : "");
    print_roff(usage, "");
    print_roff(option->help, "");
}

static void print_options(const struct command *command)
{
    struct command_option *options = command_options(command);
    for (const struct command_option *option = options; option->name; option++)
        print_option(option);
    free(options);
}

static void print_command(const struct command *command)
{
    printf(".SS brood %s %s\n", command->name, command->operands ? command->operands : "");
    print_roff(command->summary, "");
    if (command->description) {
        puts(".PP");
        print_roff(command->description, "\n.PP\n");
    }
    if (command->kind == COMMAND_SERVER)
        print_options(command);
    for (const struct command_option *own = command->options; own && own->name; own++)
        print_option(own);
    puts(".PP\n.RS 4\n.EX");
    print_roff(command->examples, "\n");
    puts(".EE\n.RE");
}

static bool print_manual(const struct invocation *call UNUSED, struct error *err UNUSED)
{
    puts(".TH BROOD 1 \"\" \"brood " BROOD_VERSION "\"\n"
         ".SH NAME\nbrood \\- a self-hosted data warehouse on DuckDB\n"
         ".SH SYNOPSIS\n.B brood\n.I COMMAND\n.RI [ OPTION ]...\n"
         ".SH OPTIONS\nEvery command that speaks to a server takes these.");
    print_options(&(struct command){.kind = COMMAND_CLIENT});

    puts(".SH COMMANDS");
    const struct command *command;
    for (size_t i = 0; (command = command_at(i)); i++)
        print_command(command);

    puts(".SH EXIT STATUS");
    for (const struct exit_status *status = exit_statuses; status->meaning; status++)
        printf(".TP\n%d\n%s\n", status->code, status->meaning);
    puts(".SH SEE ALSO\n.BR psql (1)");
    return true;
}

const struct command manual_commands[] = {
    {
        .name = "completion",
        .operands = "SHELL",
        .summary = "print the completion script for bash, zsh or fish",
        .examples = "source <(brood completion bash)\n"
                    "brood completion fish > ~/.config/fish/completions/brood.fish",
        .kind = COMMAND_LOCAL,
        .run = completion_print,
    },
    {
        .name = "man",
        .summary = "print the manual page",
        .examples = "brood man | man -l -",
        .kind = COMMAND_LOCAL,
        .run = print_manual,
    },
    {0},
};
