#include <stdlib.h>

#include "base/text.h"
#include "session/verbs.h"

bool syntax_error(struct lexer at, struct error *err)
{
    struct token token = lexer_next(&at);
    if (token.kind == TOKEN_END)
        return error_set(err, SQLSTATE_SYNTAX_ERROR, "syntax error at end of input");
    return error_set(err, SQLSTATE_SYNTAX_ERROR, "syntax error at or near \"%.*s\"",
                     (int)token.length, token.start);
}

bool syntax_end(struct lexer at, struct error *err)
{
    return lexer_peek(&at).kind == TOKEN_END || syntax_error(at, err);
}

char *syntax_name(struct lexer *text, struct error *err)
{
    struct token token = lexer_peek(text);
    if (!token_is_name(token) || (token.kind == TOKEN_QUOTED && token.length == 2)) {
        syntax_error(*text, err);
        return NULL;
    }
    char *name = token_value(lexer_next(text));
    return token.kind == TOKEN_WORD ? text_lowercase(name) : name;
}

char *syntax_last_name(struct lexer text, struct error *err)
{
    char *name = syntax_name(&text, err);
    if (name && syntax_end(text, err))
        return name;
    free(name);
    return NULL;
}
