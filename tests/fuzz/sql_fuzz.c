/* The lexer, the grammar of Brood's statements, and quoting. Tokens must advance through the text,
 * statements must hold every token but the semicolons, and quoted text must come back unchanged. */
#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/text.h"
#include "sql/command.h"
#include "sql/quote.h"

static size_t count_tokens(struct lexer lexer)
{
    size_t count = 0;
    const char *reached = lexer.next;
    for (struct token token; (token = lexer_next(&lexer)).kind != TOKEN_END;) {
        if (token.start < reached || token.length == 0 ||
            token.length > (size_t)(lexer.end - token.start))
            abort();
        reached = token.start + token.length;
        free(token_value(token));
        count += !token_is(token, ";");
    }
    return count;
}

static void check_statement(struct lexer statement)
{
    struct command command;
    struct error err;
    bool parsed = command_parse(statement, &command, &err);
    if (parsed ? (command.form != NULL) != json_is_object(command.arguments)
               : !error_is(&err, SQLSTATE_SYNTAX_ERROR))
        abort();
    json_decref(command.arguments);
}

static void check_quoting(const char *text, void (*add)(struct buffer *, const char *),
                          enum token_kind kind)
{
    struct buffer sql = {0};
    add(&sql, text);
    struct lexer lexer = lexer_of(sql.data, sql.length);
    struct token token = lexer_next(&lexer);
    char *value = token_value(token);
    if (token.kind != kind || token.length != sql.length || !text_equal(value, text))
        abort();
    free(value);
    buffer_free(&sql);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct lexer all = lexer_of((const char *)data, size);
    size_t left = count_tokens(all);
    for (struct lexer statement; lexer_next_statement(&all, &statement);) {
        left -= count_tokens(statement);
        check_statement(statement);
    }
    if (left != 0)
        abort();

    char *text = memory_copy(data, size);
    check_quoting(text, sql_add_string, TOKEN_STRING);
    check_quoting(text, sql_add_name, TOKEN_QUOTED);
    free(text);
    return 0;
}
