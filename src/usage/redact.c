#include "usage/redact.h"

#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"
#include "base/text.h"
#include "sql/lexer.h"

#define MASK       "***"
#define HEX_DIGITS "0123456789abcdefABCDEF"
#define LEAST_SECRET                                                                               \
    8 /* digits; fewer are part of a name, or too little of a cut token to matter */

/* Where the secret starts if a token, or a share's URL, begins at `text`; or NULL. */
static const char *secret_of_token(const char *text)
{
    return text_after(text, "brood_");
}

static const char *secret_of_url(const char *text)
{
    static const char share[] = "_share/";
    const char *slash =
        strncasecmp(text, share, strlen(share)) == 0 ? strchr(text + strlen(share), '/') : NULL;
    return slash ? slash + 1 : NULL;
}

static char *mask(const char *text, const char *(*secret_in)(const char *text))
{
    struct buffer out = {0};
    for (const char *next = text; (next = strpbrk(next, "b_"));) {
        const char *secret = secret_in(next++);
        size_t length = secret ? strspn(secret, HEX_DIGITS "-") : 0;
        if (length < LEAST_SECRET)
            continue;
        buffer_add(&out, text, (size_t)(secret - text));
        buffer_add_text(&out, MASK);
        text = next = secret + length;
    }
    buffer_add_text(&out, text);
    return buffer_text(&out);
}

/* In two passes, since a token may stand inside a URL. */
char *redact_text(const char *text)
{
    char *without_tokens = mask(text, secret_of_token);
    char *redacted = mask(without_tokens, secret_of_url);
    free(without_tokens);
    return redacted;
}

char *redact_sql(const char *sql)
{
    struct buffer out = {0};
    struct lexer lexer = lexer_of(sql, strlen(sql));
    bool is_secret = false;
    for (struct token token; (token = lexer_next(&lexer)).kind != TOKEN_END;) {
        is_secret |= token_is(token, "SECRET") || token_is(token, "PASSWORD") ||
                     token_is(token, "ENCRYPTION_KEY");
        if (!is_secret || (token.kind != TOKEN_STRING && token.kind != TOKEN_UNCLOSED))
            continue;
        buffer_add(&out, sql, (size_t)(token.start - sql));
        buffer_add_text(&out, "'" MASK "'");
        sql = token.start + token.length;
    }
    buffer_add_text(&out, sql);
    char *redacted = redact_text(buffer_text(&out));
    buffer_free(&out);
    return redacted;
}
