#include "session/copy_syntax.h"

#include <strings.h>

#include "base/field.h"
#include "base/memory.h"
#include "base/text.h"
#include "session/verbs.h"

/* Options are first gathered in an object. A value is a string, a list of columns, or `true` for
 * the star that stands for all columns. */
static const struct option {
    const char *name;
    const char *old_phrase; /* without parentheses */
    enum {
        SWITCH,
        STRING,
        COLUMNS
    } takes;
    enum {
        ALWAYS,
        NOT_BINARY,
        CSV_ONLY
    } formats;
    enum {
        BOTH,
        INWARD,
        OUTWARD
    } direction;
} known_options[] = {
    {"FORMAT", NULL, STRING, ALWAYS, BOTH},
    {"FREEZE", "FREEZE", SWITCH, ALWAYS, BOTH}, /* there is nothing to freeze */
    {"ENCODING", "ENCODING", STRING, ALWAYS, BOTH},
    {"ON_ERROR", NULL, STRING, ALWAYS, INWARD},
    {"DELIMITER", "DELIMITER", STRING, NOT_BINARY, BOTH},
    {"NULL", "NULL", STRING, NOT_BINARY, BOTH},
    {"HEADER", "HEADER", SWITCH, NOT_BINARY, BOTH},
    {"QUOTE", "QUOTE", STRING, CSV_ONLY, BOTH},
    {"ESCAPE", "ESCAPE", STRING, CSV_ONLY, BOTH},
    {"FORCE_QUOTE", "FORCE QUOTE", COLUMNS, CSV_ONLY, OUTWARD},
    {"FORCE_NOT_NULL", "FORCE NOT NULL", COLUMNS, CSV_ONLY, INWARD},
    {"FORCE_NULL", "FORCE NULL", COLUMNS, CSV_ONLY, INWARD},
};

static bool expect(struct lexer *text, const char *phrase, struct error *err)
{
    return lexer_accept(text, phrase) || syntax_error(*text, err);
}

/* Takes all up to the closing parenthesis that has no partner, or to the end. */
static struct lexer take_balanced(struct lexer *text)
{
    struct lexer taken = {lexer_peek(text).start, NULL};
    taken.end = taken.next;
    for (size_t depth = 0;;) {
        struct token token = lexer_peek(text);
        if (token.kind == TOKEN_END || (depth == 0 && token_is(token, ")")))
            return taken;
        depth += (size_t)(token_is(token, "(") - token_is(token, ")"));
        lexer_next(text);
        taken.end = token.start + token.length;
    }
}

static bool accept_client(struct lexer *text, bool *inward)
{
    *inward = lexer_accept(text, "FROM STDIN") || lexer_accept(text, "FROM STDOUT");
    return *inward || lexer_accept(text, "TO STDOUT") || lexer_accept(text, "TO STDIN");
}

bool copy_names_client(struct lexer rest)
{
    for (bool inward; !accept_client(&rest, &inward);) {
        struct token token = lexer_next(&rest);
        if (token.kind == TOKEN_END)
            return false;
        if (token_is(token, "("))
            take_balanced(&rest);
    }
    return true;
}

/* Names keep their letter case, to which DuckDB pays no heed. */
static json_t *read_names(struct lexer *text, const char *separator, struct error *err)
{
    json_auto_t *names = json_array();
    do {
        struct token token = lexer_peek(text);
        if (!token_is_name(token)) {
            syntax_error(*text, err);
            return NULL;
        }
        char *name = token_value(lexer_next(text));
        json_array_append_new(names, json_string_nocheck(name));
        free(name);
    } while (lexer_accept(text, separator));
    return json_incref(names);
}

static json_t *read_columns(struct lexer *text, bool in_parentheses, struct error *err)
{
    if (in_parentheses && !expect(text, "(", err))
        return NULL;
    json_auto_t *names = read_names(text, ",", err);
    return names && (!in_parentheses || expect(text, ")", err)) ? json_incref(names) : NULL;
}

static json_t *read_value(struct lexer *text, const struct option *option, bool in_parentheses,
                          struct error *err)
{
    if (option->takes == COLUMNS)
        return lexer_accept(text, "*") ? json_true() : read_columns(text, in_parentheses, err);
    if (!in_parentheses)
        lexer_accept(text, "AS");
    struct token token = lexer_peek(text);
    bool is_value = token.kind == TOKEN_STRING ||
                    (in_parentheses && (token_is_name(token) || token.kind == TOKEN_NUMBER));
    if (!is_value && option->takes == SWITCH)
        return json_string("true");
    if (!is_value) {
        syntax_error(*text, err);
        return NULL;
    }
    char *value = token_value(lexer_next(text));
    json_t *string = json_string_nocheck(value);
    free(value);
    return string;
}

/* Takes `value`, which is NULL after a failure. */
static bool set_option(json_t *options, const char *name, json_t *value, struct error *err)
{
    bool repeated = json_object_get(options, name);
    return json_object_set_new(options, name, value) == 0 &&
           (!repeated || error_set(err, SQLSTATE_SYNTAX_ERROR, "conflicting or redundant options"));
}

static bool read_option(struct lexer *text, bool in_parentheses, json_t *options, struct error *err)
{
    for (size_t i = 0; i < COUNT_OF(known_options); i++) {
        const struct option *option = &known_options[i];
        const char *phrase = in_parentheses ? option->name : option->old_phrase;
        if (phrase && lexer_accept(text, phrase))
            return set_option(options, option->name, read_value(text, option, in_parentheses, err),
                              err);
    }
    struct token token = lexer_peek(text);
    if (in_parentheses && token_is_name(token))
        return error_set(err, SQLSTATE_SYNTAX_ERROR, "option \"%.*s\" not recognized",
                         (int)token.length, token.start);
    return syntax_error(*text, err);
}

static bool read_old_option(struct lexer *text, json_t *options, struct error *err)
{
    static const struct option delimiters = {.takes = STRING};
    if (lexer_accept(text, "BINARY"))
        return set_option(options, "FORMAT", json_string("binary"), err);
    if (lexer_accept(text, "CSV"))
        return set_option(options, "FORMAT", json_string("csv"), err);
    if (lexer_accept(text, "USING DELIMITERS") || lexer_accept(text, "DELIMITERS"))
        return set_option(options, "DELIMITER", read_value(text, &delimiters, false, err), err);
    return lexer_accept(text, "WITH") || read_option(text, false, options, err);
}

static bool read_options(struct lexer *text, json_t *options, struct error *err)
{
    if (lexer_accept(text, "WITH (") || lexer_accept(text, "(")) {
        do {
            if (!read_option(text, true, options, err))
                return false;
        } while (lexer_accept(text, ","));
        return expect(text, ")", err);
    }
    while (lexer_peek(text).kind != TOKEN_END && !token_is(lexer_peek(text), "WHERE")) {
        if (!read_old_option(text, options, err))
            return false;
    }
    return true;
}

static bool check_uses(const json_t *options, const struct copy *copy, struct error *err)
{
    for (size_t i = 0; i < COUNT_OF(known_options); i++) {
        const struct option *option = &known_options[i];
        bool is_on = false;
        if (!json_object_get(options, option->name) ||
            (option->takes == SWITCH && text_to_bool(field_text(options, option->name), &is_on) &&
             !is_on))
            continue;
        if (option->formats == NOT_BINARY && copy->plan.format == ROWS_COPY_BINARY)
            return error_set(err, SQLSTATE_SYNTAX_ERROR, "cannot specify %s in BINARY mode",
                             option->name);
        if (option->formats == CSV_ONLY && copy->plan.format != ROWS_COPY_CSV)
            return error_set(err, SQLSTATE_FEATURE_NOT_SUPPORTED, "COPY %s requires CSV mode",
                             option->name);
        if (option->direction == (copy->inward ? OUTWARD : INWARD))
            return error_set(err, SQLSTATE_FEATURE_NOT_SUPPORTED,
                             "COPY %s cannot be used with COPY %s", option->name,
                             copy->inward ? "FROM" : "TO");
    }
    return true;
}

static bool is_set_to(const json_t *options, const char *name, const char *absent,
                      const char *value)
{
    return strcasecmp(field_text_or(options, name, absent), value) == 0;
}

static bool choose_modes(const json_t *options, struct copy *copy, struct error *err)
{
    struct load_plan *plan = &copy->plan;
    plan->format = is_set_to(options, "FORMAT", "", "csv")      ? ROWS_COPY_CSV
                   : is_set_to(options, "FORMAT", "", "binary") ? ROWS_COPY_BINARY
                                                                : ROWS_COPY_TEXT;
    if (plan->format == ROWS_COPY_TEXT && !is_set_to(options, "FORMAT", "text", "text"))
        return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE, "COPY format \"%s\" not recognized",
                         field_text(options, "FORMAT"));
    if (!is_set_to(options, "ENCODING", "utf8", "utf8") &&
        !is_set_to(options, "ENCODING", "", "utf-8"))
        return error_set(err, SQLSTATE_FEATURE_NOT_SUPPORTED,
                         "COPY supports only the encoding UTF8");
    if (!is_set_to(options, "ON_ERROR", "stop", "stop"))
        return error_set(err, SQLSTATE_FEATURE_NOT_SUPPORTED, "COPY supports only ON_ERROR stop");

    bool has_header = false;
    if (copy->inward && is_set_to(options, "HEADER", "", "match"))
        plan->header = HEADER_MATCHED;
    else if (text_to_bool(field_text_or(options, "HEADER", "false"), &has_header))
        plan->header = has_header ? HEADER_SKIPPED : HEADER_NONE;
    else
        return error_set(err, SQLSTATE_SYNTAX_ERROR, "header requires a Boolean value%s",
                         copy->inward ? " or \"match\"" : "");
    return true;
}

static bool choose_character(const json_t *options, const char *name, char absent, char *character,
                             struct error *err)
{
    const char *text = field_text(options, name);
    *character = text ? *text : absent;
    if (text && (strlen(text) != 1 || *text & 0x80))
        return error_set(err, SQLSTATE_FEATURE_NOT_SUPPORTED,
                         "COPY %s must be a single one-byte character", name);
    if (*character == '\n' || *character == '\r')
        return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE,
                         "COPY %s cannot be newline or carriage return", name);
    return true;
}

static bool choose_style(const json_t *options, bool is_csv, struct pg_copy_style *style,
                         struct error *err)
{
    if (!choose_character(options, "DELIMITER", is_csv ? ',' : '\t', &style->delimiter, err) ||
        !choose_character(options, "QUOTE", '"', &style->quote, err) ||
        !choose_character(options, "ESCAPE", style->quote, &style->escape, err))
        return false;
    if (is_csv ? style->delimiter == style->quote
               : strchr("\\.abcdefghijklmnopqrstuvwxyz0123456789", style->delimiter) != NULL)
        return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE, "COPY delimiter cannot be \"%c\"",
                         style->delimiter);

    const char *null = field_text_or(options, "NULL", is_csv ? "" : "\\N");
    const char reserved[] = {'\n', '\r', style->delimiter, is_csv ? style->quote : '\0', '\0'};
    style->null_length = strlen(null);
    if (style->null_length >= sizeof style->null)
        return error_set(err, SQLSTATE_PROGRAM_LIMIT, "COPY null string is longer than %zu bytes",
                         sizeof style->null - 1);
    if (strpbrk(null, reserved))
        return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE,
                         "COPY null string cannot contain the delimiter, the quote or a line end");
    memcpy(style->null, null, style->null_length);
    return true;
}

static bool read_subject(struct lexer *text, struct copy *copy, struct error *err)
{
    if (lexer_accept(text, "(")) {
        copy->query = take_balanced(text);
        return (copy->query.next < copy->query.end || syntax_error(*text, err)) &&
               expect(text, ")", err);
    }
    copy->plan.table = read_names(text, ".", err);
    if (!copy->plan.table || !token_is(lexer_peek(text), "("))
        return copy->plan.table;
    copy->plan.columns = read_columns(text, true, err);
    return copy->plan.columns;
}

bool copy_parse(struct lexer rest, struct copy *copy, struct error *err)
{
    *copy = (struct copy){0};
    json_auto_t *options = json_object();
    if (lexer_accept(&rest, "BINARY"))
        json_object_set_new(options, "FORMAT", json_string("binary"));
    if (!read_subject(&rest, copy, err))
        return false;
    struct lexer direction = rest;
    if (!accept_client(&rest, &copy->inward) || (copy->inward && !copy->plan.table))
        return syntax_error(direction, err);
    if (!read_options(&rest, options, err))
        return false;
    if (copy->inward && lexer_accept(&rest, "WHERE")) {
        struct lexer condition = take_balanced(&rest);
        copy->plan.condition =
            memory_copy(condition.next, (size_t)(condition.end - condition.next));
    }

    copy->quoted = json_incref(json_object_get(options, "FORCE_QUOTE"));
    copy->plan.never_null = json_incref(json_object_get(options, "FORCE_NOT_NULL"));
    copy->plan.quoted_nulls = json_incref(json_object_get(options, "FORCE_NULL"));
    return syntax_end(rest, err) && choose_modes(options, copy, err) &&
           check_uses(options, copy, err) &&
           choose_style(options, copy->plan.format == ROWS_COPY_CSV, &copy->plan.style, err);
}

void copy_clear(struct copy *copy)
{
    json_decref(copy->plan.table);
    json_decref(copy->plan.columns);
    json_decref(copy->plan.never_null);
    json_decref(copy->plan.quoted_nulls);
    json_decref(copy->quoted);
    free(copy->plan.condition);
}
