#include "compat/templates.h"

#include <ctype.h>
#include <strings.h>

#include "base/buffer.h"
#include "base/memory.h"
#include "compat/macros.h"
#include "compat/outline.h"
#include "sql/quote.h"

static const struct function {
    const char *name;
    const char *duckdb_name;
    const char *end; /* closes the parenthesis that is put before the call */
} functions[] = {
    {"to_char", "strftime", ")"},
    {"to_date", "strptime", "::DATE)"},
    {"to_timestamp", "strptime", "::TIMESTAMPTZ)"},
};

/* A pattern comes before any that it starts with. */
static const struct pattern {
    const char *postgres;
    const char *duckdb; /* NULL: none, though it reads like two others in a row */
} patterns[] = {
    {"YYYY", "%Y"},    {"YY", "%y"},  {"IYYY", "%G"},    {"IW", "%V"},      {"IDDD", NULL},
    {"ID", "%u"},      {"MM", "%m"},  {"FMMM", "%-m"},   {"FMMonth", "%B"}, {"Month", "%B"},
    {"Mon", "%b"},     {"DDD", "%j"}, {"DD", "%d"},      {"FMDD", "%-d"},   {"FMDay", "%A"},
    {"Day", "%A"},     {"Dy", "%a"},  {"HH24", "%H"},    {"HH12", "%I"},    {"HH", "%I"},
    {"FMHH24", "%-H"}, {"MI", "%M"},  {"FMHH12", "%-I"}, {"SSSS", NULL},    {"SS", "%S"},
    {"MS", "%g"},      {"US", "%f"},  {"FF3", "%g"},     {"FF6", "%f"},     {"AM", "%p"},
    {"PM", "%p"},      {"OF", "%z"},  {"TZH:TZM", "%z"}, {"TZH", "%z"},     {"TZ", "%Z"},
    {"T", "T"},
};

static const struct function *find_function(struct token name)
{
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        if (token_is(name, functions[i].name))
            return &functions[i];
    return NULL;
}

bool templates_is_time_function(struct token name)
{
    return find_function(name) != NULL;
}

static const struct pattern *find_pattern(const char *template)
{
    for (size_t i = 0; i < COUNT_OF(patterns); i++)
        if (strncasecmp(template, patterns[i].postgres, strlen(patterns[i].postgres)) == 0)
            return patterns[i].duckdb ? &patterns[i] : NULL;
    return NULL;
}

/* Fails on a pattern that strftime has no counterpart for. */
static bool translate(const char *template, struct buffer *format)
{
    bool quoted = false;
    while (*template) {
        const struct pattern *pattern = quoted ? NULL : find_pattern(template);
        if (pattern)
            buffer_add_text(format, pattern->duckdb);
        else if (*template == '"')
            quoted = !quoted;
        else if (!quoted && isalnum((unsigned char)*template))
            return false;
        else if (*template == '%')
            buffer_add_text(format, "%%");
        else
            buffer_add(format, template, 1);
        template += pattern ? strlen(pattern->postgres) : 1;
    }
    return true;
}

void templates_rewrite_time(struct node *name)
{
    const struct function *function = find_function(name->token);
    struct node *last = name[1].partner - 1;
    if (!function || last->token.kind != TOKEN_STRING || !node_is(last - 1, ","))
        return;

    char *template = token_value(last->token);
    struct buffer format = {0};
    struct buffer literal = {0};
    if (translate(template, &format)) {
        sql_add_string(&literal, buffer_text(&format));
        node_replace(last, last, buffer_text(&literal));
        node_replace(name->operand, name, function->duckdb_name);
        node_wrap(name->operand, last + 1, "(", function->end);
    }
    buffer_free(&literal);
    buffer_free(&format);
    free(template);
}

/* Where the next conversion's letter is, or NULL. */
static char *next_conversion(char *template)
{
    char *percent = strchr(template, '%');
    while (percent && percent[1] == '%')
        percent = strchr(percent + 2, '%');
    return percent ? percent + 1 : NULL;
}

static bool is_plain_format(char *template)
{
    char *letter = next_conversion(template);
    bool plain = letter != NULL;
    for (; plain && letter; letter = next_conversion(letter))
        plain = *letter && strchr("sIL", *letter);
    return plain;
}

void templates_rewrite_format(struct node *name)
{
    struct node *literal = name + 2;
    if (literal->token.kind != TOKEN_STRING || !node_is(literal + 1, ","))
        return;
    char *template = token_value(literal->token);
    if (is_plain_format(template)) {
        struct node *comma = literal + 1;
        for (char *letter = template; node_is(comma, ",") && (letter = next_conversion(letter));) {
            node_replace(comma, comma,
                         *letter == 'I'   ? "), " MACRO_SCHEMA "quote_ident("
                         : *letter == 'L' ? "), " MACRO_SCHEMA "quote_nullable("
                                          : "), concat(");
            *letter = 's';
            comma = node_after_argument(comma + 1);
        }
        struct buffer text = {0};
        buffer_add_text(&text, "(");
        sql_add_string(&text, template);
        node_replace(literal, literal, buffer_text(&text));
        node_replace(name->operand, name, "printf");
        node_replace(comma, comma, node_is(comma, ",") ? ")," : "))");
        buffer_free(&text);
    }
    free(template);
}
