#include "compat/times.h"

#include <ctype.h>
#include <strings.h>

#include "base/buffer.h"
#include "base/memory.h"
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
    const char *duckdb;
} patterns[] = {
    {"YYYY", "%Y"},    {"YY", "%y"},      {"IYYY", "%G"},    {"IW", "%V"},    {"ID", "%u"},
    {"MM", "%m"},      {"FMMM", "%-m"},   {"FMMonth", "%B"}, {"Month", "%B"}, {"Mon", "%b"},
    {"DDD", "%j"},     {"DD", "%d"},      {"FMDD", "%-d"},   {"FMDay", "%A"}, {"Day", "%A"},
    {"Dy", "%a"},      {"HH24", "%H"},    {"HH12", "%I"},    {"HH", "%I"},    {"FMHH24", "%-H"},
    {"MI", "%M"},      {"FMHH12", "%-I"}, {"SS", "%S"},      {"MS", "%g"},    {"US", "%f"},
    {"FF3", "%g"},     {"FF6", "%f"},     {"AM", "%p"},      {"PM", "%p"},    {"OF", "%z"},
    {"TZH:TZM", "%z"}, {"TZH", "%z"},     {"TZ", "%Z"},      {"T", "T"},
};

static const struct function *find_function(struct token name)
{
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        if (token_is(name, functions[i].name))
            return &functions[i];
    return NULL;
}

bool times_is_function(struct token name)
{
    return find_function(name) != NULL;
}

static const struct pattern *find_pattern(const char *template)
{
    for (size_t i = 0; i < COUNT_OF(patterns); i++)
        if (strncasecmp(template, patterns[i].postgres, strlen(patterns[i].postgres)) == 0)
            return &patterns[i];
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

void times_rewrite_call(struct node *name)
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
