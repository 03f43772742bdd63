/* cli/shell/shell.h - runs what a user types or pipes in, on one lasting session. */
#ifndef BROOD_CLI_SHELL_SHELL_H
#define BROOD_CLI_SHELL_SHELL_H

#include "cli/command.h"
#include "cli/shell/rows.h"
#include "client/postgres.h"

struct shell {
    const struct invocation *call;
    struct postgres_address address;
    PGconn *connection;
    char *database; /* the current one, kept only if interactive */
    struct rows_style style;
    bool is_interactive;
    bool shows_time;
    bool has_quit;
};

/* Starts a new session in `database`, which may be NULL. From then on SIGINT cancels what runs. */
MUST_USE bool shell_connect(struct shell *shell, const char *database, struct error *err);
void shell_close(struct shell *shell);

/* Runs statements and backslash commands one by one, until one fails. */
MUST_USE bool shell_run(struct shell *shell, const char *text, struct error *err);

/* Whether `text` can run, or the user has more to type. */
bool shell_is_complete(const char *text);

#endif
