#include "cache/purity.h"

#include <ctype.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/field.h"
#include "base/text.h"

/* What may come before "(": DuckDB's functions whose result depends only on their arguments and on
 * the session's settings, and then keywords. A function that is not listed is never cached. */
extern const char embedded_pure_functions_txt[];

static const char impure_words[] =
    "current_date current_time current_timestamp localtime localtimestamp "
    "timetz "                       /* its offset is today's */
    "sample tablesample summarize " /* chance */
    "describe show system temp "    /* the catalog */
    "regclass regnamespace regproc regprocedure regrole regtype "
    "insert update delete merge copy truncate";

/* Of the catalog's views, which also a string can name; and of an upload's path. */
static const char *const impure_prefixes[] = {"pg_", "duckdb_", "sqlite_", "pragma_"};
static const char *const impure_parts[] = {"information_schema", "uploads/"};

static json_t *pure_calls;
static json_t *impure_names;

static json_t *set_of(const char *words)
{
    json_t *set = json_object();
    for (size_t length; *(words += strspn(words, " \n")); words += length) {
        length = strcspn(words, " \n");
        json_object_setn_new(set, words, length, json_true());
    }
    return set;
}

static void make_sets(void)
{
    pure_calls = set_of(embedded_pure_functions_txt);
    impure_names = set_of(impure_words);
}

/* Returns false if it is too long to be a name that Brood can follow. */
static bool read_name(struct token token, char name[PURITY_NAME_SIZE])
{
    char *value = token.kind == TOKEN_WORD ? NULL : token_value(token);
    const char *text = value ? value : token.start;
    size_t length = value ? strlen(value) : token.length;
    for (size_t i = 0; i < MIN(length, PURITY_NAME_SIZE - 1); i++)
        name[i] = (char)tolower((unsigned char)text[i]);
    name[MIN(length, PURITY_NAME_SIZE - 1)] = '\0';
    free(value);
    return length < PURITY_NAME_SIZE;
}

static bool is_impure(const char *name, enum token_kind kind)
{
    for (size_t i = 0; i < COUNT_OF(impure_prefixes); i++) {
        if (text_after(name, impure_prefixes[i]))
            return true;
    }
    for (size_t i = 0; i < COUNT_OF(impure_parts); i++) {
        if (strstr(name, impure_parts[i]))
            return true;
    }
    return kind != TOKEN_STRING && json_object_get(impure_names, name);
}

/* Spellings that hide a name or a meaning: 'split' 'string', U&"\0061", (DESC) and TIME WITH. */
static bool is_disguise(struct token token, struct token next)
{
    return token.kind == TOKEN_UNCLOSED ||
           (token.kind == TOKEN_STRING && next.kind == TOKEN_STRING) ||
           (token_is(token, "U") && token_is(next, "&")) ||
           (token_is(token, "(") && token_is(next, "DESC")) ||
           (token_is(token, "TIME") && token_is(next, "WITH"));
}

/* After these, name(...) lists the columns of an alias or a CTE, or is a type. */
static bool introduces_name(struct token token)
{
    return token_is(token, "AS") || token_is(token, "WITH") || token_is(token, "RECURSIVE");
}

bool purity_scan(struct lexer sql, bool (*judge)(void *context, const struct mention *mention),
                 void *context)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_sets);

    struct token previous = {0};
    for (struct token token = lexer_next(&sql), next; token.kind != TOKEN_END; token = next) {
        next = lexer_next(&sql);
        if (is_disguise(token, next))
            return false;
        if (token_is_name(token) || token.kind == TOKEN_STRING) {
            struct mention mention;
            bool whole = read_name(token, mention.name);
            mention.qualifies = token_is(next, ".");
            mention.unknown_call = token_is(next, "(") && !introduces_name(previous) &&
                                   !json_object_get(pure_calls, mention.name);
            if ((!whole && token.kind != TOKEN_STRING) || is_impure(mention.name, token.kind) ||
                !judge(context, &mention))
                return false;
        }
        previous = token;
    }
    return true;
}

static bool skip_past(struct lexer *lexer, const char *phrase)
{
    while (!lexer_accept(lexer, phrase)) {
        if (lexer_next(lexer).kind == TOKEN_END)
            return false;
    }
    return true;
}

struct lexer purity_view_body(struct lexer definition)
{
    struct lexer body = definition;
    return skip_past(&body, "AS") ? body : definition;
}

bool purity_next_generated(struct lexer *definition, struct lexer *expression)
{
    if (!skip_past(definition, "GENERATED ALWAYS AS"))
        return false;
    *expression = *definition;
    int depth = 0;
    struct token token;
    do {
        token = lexer_next(definition);
        depth += token_is(token, "(") - token_is(token, ")");
    } while (depth > 0 && token.kind != TOKEN_END);
    expression->end = definition->next;
    return true;
}
