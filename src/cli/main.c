#include <errno.h>
#include <locale.h>
#include <stdlib.h>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/help.h"
#include "cli/output.h"
#include "cli/progress.h"

static bool open_client(struct invocation *call, struct error *err)
{
    struct target_flags flags = {option_text(call, "url"), option_text(call, "token"),
                                 option_text(call, "data"),
                                 .ca_cert = option_text(call, "ca-cert")};
    call->client = client_open(&flags, progress_update, err);
    return call->client != NULL;
}

static int run(const struct command *command, char **words)
{
    /* The server's text is UTF-8, whatever the user's locale. */
    if (command->kind != COMMAND_SERVER)
        setlocale(LC_CTYPE, "C.UTF-8");

    struct invocation call;
    struct error err;
    bool ok = invocation_parse(&call, command, words, &err);
    if (ok && option_flag(&call, "help"))
        help_print_command(command);
    else if (ok)
        ok = (command->kind != COMMAND_CLIENT || open_client(&call, &err)) &&
             command->run(&call, &err);
    progress_end();
    ok = ok && ((fflush(stdout) == 0 && !ferror(stdout)) ||
                error_set_errno(&err, errno, "could not write the output"));
    if (!ok)
        output_error(&err, call.json);
    invocation_free(&call);
    return ok ? EXIT_SUCCESS : output_exit_status(&err);
}

static bool is_help(const char *word)
{
    return text_equal(word, "--help") || text_equal(word, "-h") || text_equal(word, "help");
}

/* Lists the commands that start with `noun`, or all if it is NULL, since `word` names none. */
static int offer_commands(const char *noun, const char *word)
{
    if (is_help(word)) {
        help_print_list(stdout, noun);
        return EXIT_SUCCESS;
    }
    if (word) {
        struct error err;
        if (word[0] == '-')
            error_set(&err, SQLSTATE_USAGE, "the command must come before its options");
        else
            error_set(&err, SQLSTATE_USAGE, "unknown command \"%s\"", word);
        output_error(&err, false);
        fputc('\n', stderr);
    }
    help_print_list(stderr, noun);
    return EXIT_USAGE;
}

int main(int count, char **arguments)
{
    if (count < 2)
        return offer_commands(NULL, NULL);
    if (text_equal(arguments[1], "--version")) {
        puts("brood " BROOD_VERSION);
        return EXIT_SUCCESS;
    }
    if (count > 2 && is_help(arguments[1])) { /* `help user list` is `user list --help` */
        for (int i = 1; i < count - 1; i++)
            arguments[i] = arguments[i + 1];
        arguments[count - 1] = "--help";
    }

    bool is_noun = false;
    const struct command *command;
    for (size_t i = 0; (command = command_at(i)); i++) {
        const char *verb = command_verb(command, arguments[1]);
        if (verb && !*verb)
            return run(command, arguments + 2);
        if (verb && text_equal(verb, arguments[2]))
            return run(command, arguments + 3);
        is_noun |= verb != NULL;
    }
    return is_noun ? offer_commands(arguments[1], arguments[2])
                   : offer_commands(NULL, arguments[1]);
}
