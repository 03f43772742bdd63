/* The catalog rewriter, on any statement. Its edits must not split the statement, leave a string
 * open, or add, drop or reorder a parameter. */
#include <stdlib.h>

#include "base/buffer.h"
#include "compat/compat.h"

static bool is_landmark(struct token token)
{
    return token.kind == TOKEN_END || token.kind == TOKEN_PARAMETER ||
           token.kind == TOKEN_UNCLOSED || token_is(token, ";");
}

static struct token next_landmark(struct lexer *lexer)
{
    struct token token;
    do
        token = lexer_next(lexer);
    while (!is_landmark(token));
    return token;
}

static void check_landmarks(struct lexer before, struct lexer after)
{
    struct token wanted;
    do {
        wanted = next_landmark(&before);
        struct token found = next_landmark(&after);
        if (found.kind != wanted.kind || found.length != wanted.length ||
            memcmp(found.start, wanted.start, wanted.length) != 0)
            abort();
    } while (wanted.kind != TOKEN_END);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct lexer text = lexer_of((const char *)data, strnlen((const char *)data, size));
    for (struct lexer statement; lexer_next_statement(&text, &statement);) {
        struct buffer out = {0};
        if (compat_rewrite(statement, &out))
            check_landmarks(statement, lexer_of(out.data, out.length));
        else if (out.length > 0)
            abort();
        buffer_free(&out);
    }
    return 0;
}
