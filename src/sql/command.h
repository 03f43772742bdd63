/* sql/command.h - Brood's own statements, such as CREATE SHARE. Each one names an operation of
 * the gateway and gives its arguments as JSON, just as a REST call would. */
#ifndef BROOD_SQL_COMMAND_H
#define BROOD_SQL_COMMAND_H

#include <jansson.h>

#include "sql/lexer.h"

struct error;

struct command_form {
    const char *tag;       /* for CommandComplete */
    const char *grammar;   /* in the notation of sql/grammar.h */
    const char *operation; /* the gateway's name for it */
    const char *columns;   /* of its rows, as a from_json() structure; NULL if it returns none */
    bool in_transaction;   /* may run inside a transaction block: ROLLBACK has nothing to undo */
};

struct command {
    const struct command_form *form; /* NULL: the statement is not one of Brood's */
    json_t *arguments;               /* owned */
};

/* Fails with 42601 for a statement that starts as one of Brood's and goes on wrongly. */
MUST_USE bool command_parse(struct lexer statement, struct command *command, struct error *err);

#endif
