#include "cli/help.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "cli/commands.h"

#define LINE_WIDTH  100
#define HELP_COLUMN 32

void help_print_list(FILE *out, const char *noun)
{
    fputs("Usage: brood COMMAND [OPTION]...\n\n", out);
    const struct command *command;
    for (size_t i = 0; (command = command_at(i)); i++) {
        if (!noun || command_verb(command, noun))
            fprintf(out, "  %-18s %s\n", command->name, command->summary);
    }
    fputs("\n`brood COMMAND --help` describes a command, with examples.\n", out);
}

/* Prints one line of `text`, folded at spaces. The cursor is already at `margin`. Returns the next
 * line, or NULL. */
static const char *print_folded(const char *text, int margin)
{
    int column = margin;
    while (*text && *text != '\n') {
        int length = (int)strcspn(text, " \n");
        if (column > margin && column + 1 + length > LINE_WIDTH)
            column = printf("\n%*s", margin, "") - 1;
        column += printf("%s%.*s", column > margin ? " " : "", length, text);
        text += length + (text[length] == ' ');
    }
    putchar('\n');
    return text_after(text, "\n");
}

static void print_option(const struct command_option *option)
{
    int column = option->letter ? printf("  -%c, ", option->letter) : printf("      ");
    column += printf("--%s %s", option->name, option->value ? option->value : "");
    if (column >= HELP_COLUMN) {
        putchar('\n');
        column = 0;
    }
    printf("%*s", HELP_COLUMN - column, "");
    print_folded(option->help, HELP_COLUMN);
}

void help_print_command(const struct command *command)
{
    printf("brood %s - %s\n\nUsage: brood %s%s%s [OPTION]...\n", command->name, command->summary,
           command->name, command->operands ? " " : "", command->operands ? command->operands : "");
    for (const char *paragraph = command->description; paragraph;) {
        putchar('\n');
        paragraph = print_folded(paragraph, 0);
    }

    puts("\nOptions:");
    struct command_option *options = command_options(command);
    for (const struct command_option *option = options; option->name; option++)
        print_option(option);
    free(options);

    puts("\nExamples:");
    for (const char *line = command->examples; line; line = text_after(strchrnul(line, '\n'), "\n"))
        printf("  %.*s\n", (int)strcspn(line, "\n"), line);
}
