#include "sql/grammar.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

/* One space-delimited part of a grammar. */
struct part {
    char text[48];
};

struct match {
    struct lexer lexer;
    struct token last; /* matched */
    json_t *arguments;
    struct grammar_miss *miss;
};

static struct part next_part(const char **grammar)
{
    struct part part = {0};
    *grammar += strspn(*grammar, " ");
    size_t length = strcspn(*grammar, " ");
    memcpy(part.text, *grammar, MIN(length, sizeof part.text - 1));
    *grammar += length;
    return part;
}

static bool opens_group(struct part part)
{
    return part.text[0] == '[' || part.text[0] == '{';
}

static bool closes_group(struct part part)
{
    return part.text[0] == ']' || part.text[0] == '}' || part.text[0] == '\0';
}

/* Moves past the rest of an alternative, and returns the part that ends it. */
static struct part skip_alternative(const char **grammar)
{
    for (int depth = 0;;) {
        struct part part = next_part(grammar);
        if (depth == 0 && (closes_group(part) || part.text[0] == '|'))
            return part;
        depth += opens_group(part) - closes_group(part);
    }
}

/* Takes `value`, and keeps it under the <key> in `part`. */
static bool keep(struct match *match, struct part part, json_t *value)
{
    char *key = strchr(part.text, '<') + 1;
    *strchr(key, '>') = '\0';
    if (json_object_get(match->arguments, key)) {
        json_decref(value);
        return false;
    }
    return json_object_set_new(match->arguments, key, value) == 0;
}

/* NULL if the token is not what `sort`, the first character of a part, asks for. */
static json_t *value_of(struct token token, char sort)
{
    char *text = token_value(token);
    json_t *value = NULL;
    int64_t number;
    if (sort == '#' && text_to_integer(text, &number) && token.kind == TOKEN_NUMBER) {
        value = json_integer(number);
    } else if (sort == '=') {
        for (char *letter = text; *letter; letter++)
            *letter = (char)toupper((unsigned char)*letter);
        value = json_string(text);
    } else if ((sort == '<' && token_is_name(token)) ||
               (sort == '\'' && token.kind == TOKEN_STRING)) {
        value = json_string(text);
    }
    free(text);
    return value;
}

static bool match_part(struct match *match, struct part part)
{
    switch (part.text[0]) {
    case '!':
        return match->miss->certain = true;
    case '+':
        return keep(match, part, json_true());
    case '=':
        if (part.text[1] == '<')
            return keep(match, part, value_of(match->last, '='));
        break;
    default:
        break;
    }

    match->last = lexer_next(&match->lexer);
    bool ok = strchr(part.text, '<') ? keep(match, part, value_of(match->last, part.text[0]))
                                     : token_is(match->last, part.text);
    if (!ok && match->last.start >= match->miss->near.start)
        match->miss->near = match->last;
    return ok;
}

static bool match_group(struct match *match, const char **grammar, bool optional);

/* Matches one alternative. */
static bool match_sequence(struct match *match, const char *grammar)
{
    for (;;) {
        struct part part = next_part(&grammar);
        if (closes_group(part) || part.text[0] == '|')
            return true;
        if (!(opens_group(part) ? match_group(match, &grammar, part.text[0] == '[')
                                : match_part(match, part)))
            return false;
    }
}

static bool match_any_alternative(struct match *match, const char *grammar)
{
    do {
        struct match attempt = *match;
        attempt.arguments = json_copy(match->arguments);
        if (match_sequence(&attempt, grammar)) {
            json_decref(match->arguments);
            *match = attempt;
            return true;
        }
        json_decref(attempt.arguments);
    } while (!closes_group(skip_alternative(&grammar)));
    return false;
}

static bool match_list(struct match *match, const char *body, struct part closer)
{
    json_auto_t *items = json_array();
    bool ok;
    do {
        struct match item = *match;
        item.arguments = json_object();
        ok = match_any_alternative(&item, body);
        json_array_append_new(items, item.arguments);
        match->lexer = item.lexer;
    } while (ok && lexer_accept(&match->lexer, ","));
    return ok && keep(match, closer, json_incref(items));
}

/* `*grammar` is just past the opening bracket, and ends up just past the closing one. */
static bool match_group(struct match *match, const char **grammar, bool optional)
{
    const char *body = *grammar;
    struct part closer;
    do
        closer = skip_alternative(grammar);
    while (!closes_group(closer));

    if (strchr(closer.text, '<'))
        return match_list(match, body, closer);
    bool repeats = strchr(closer.text, '.') != NULL;
    bool ok;
    do
        ok = match_any_alternative(match, body);
    while (ok && repeats && lexer_accept(&match->lexer, ","));
    return ok || optional;
}

json_t *grammar_match(const char *grammar, struct lexer statement, struct grammar_miss *miss)
{
    *miss = (struct grammar_miss){.near.start = statement.next};
    struct match match = {.lexer = statement, .arguments = json_object(), .miss = miss};
    if (match_sequence(&match, grammar)) {
        struct token extra = lexer_next(&match.lexer);
        if (extra.kind == TOKEN_END)
            return match.arguments;
        if (extra.start >= miss->near.start)
            miss->near = extra;
    }
    json_decref(match.arguments);
    return NULL;
}
