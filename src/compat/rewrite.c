#include <strings.h>

#include "base/buffer.h"
#include "base/memory.h"
#include "base/text.h"
#include "compat/compat.h"
#include "compat/macros.h"
#include "compat/outline.h"
#include "compat/templates.h"
#include "compat/values.h"
#include "sql/quote.h"

struct rewrite {
    struct outline outline;
    const char *text_end;
    bool shadowed[MACROS_MAX]; /* the relations whose names the statement gives to its own CTEs */
    bool is_catalog_query;     /* then all of it is read as Postgres would */
    bool has_tables;
    bool reads_row_counts;
};

/* Names */

static bool is_qualified_by(const struct node *name, const char *schema)
{
    return node_is(name - 1, ".") && node_names(name - 2, schema);
}

static bool is_qualified(const struct node *name)
{
    return node_is(name - 1, ".");
}

/* system.pg_catalog and system.information_schema stay DuckDB's. */
static bool is_catalog_schema(const struct node *node)
{
    if (!node_names(node, "pg_catalog information_schema") || !node_is(node + 1, "."))
        return false;
    return !is_qualified(node) || (node->operand == node - 2 && token_is_name(node[-2].token) &&
                                   !node_names(node - 2, "system"));
}

/* The catalog relation whose name ends at `name`, or NULL. */
static const struct macro *relation_at(const struct rewrite *rewrite, const struct node *name)
{
    if (!name->operand->starts_table || node_is(name + 1, ". (") ||
        node_is(name->operand - 2, "delete") ||
        (is_qualified(name) && !is_catalog_schema(name - 2)))
        return NULL;
    bool is_standard = is_qualified_by(name, "information_schema");
    const struct macro *macro = macro_find(is_standard ? "information_schema_" : "", name->token);
    if (!macro || macro->kind != MACRO_RELATION ||
        (!is_standard && !text_after(macro->name, "pg_")))
        return NULL;
    return !is_qualified(name) && rewrite->shadowed[macro->number] ? NULL : macro;
}

static bool names_cte(const struct node *node)
{
    const struct node *next = node_is(node + 1, "(") ? node[1].partner + 1 : node + 1;
    return node_is(node - 1, "with recursive ,") && node_is(next, "as") &&
           (node_is(next + 1, "(") || node_names(next + 1, "materialized not"));
}

/* Whether the statement names reltuples, or selects all columns straight from pg_class. */
static bool reads_row_counts(const struct outline *outline)
{
    const struct node *starred = outline->first->parent; /* the bracket of such a query */
    for (const struct node *node = outline->first; node < outline->end; node++) {
        if (node_is(node, "select") && node->parent == starred)
            starred = NULL;
        else if (node_is(node, "*") && node->clause == CLAUSE_SELECT)
            starred = node->parent;
        else if (node_names(node, "reltuples") ||
                 (node_names(node, "pg_class") && node->clause == CLAUSE_FROM &&
                  node->parent == starred))
            return true;
    }
    return false;
}

static void survey(struct rewrite *rewrite)
{
    for (struct node *node = rewrite->outline.first; node < rewrite->outline.end; node++) {
        const struct macro *macro = names_cte(node) ? macro_find("", node->token) : NULL;
        if (macro)
            rewrite->shadowed[macro->number] = true;
        if (is_catalog_schema(node) || relation_at(rewrite, node) ||
            (node_is(node - 1, ":: as") && values_is_object_type(node->token)))
            rewrite->is_catalog_query = true;
        rewrite->has_tables |= node->starts_table;
    }
    rewrite->reads_row_counts = reads_row_counts(&rewrite->outline);
}

static void add_name(struct buffer *sql, const struct node *node,
                     void (*add)(struct buffer *, const char *))
{
    char *name = token_value(node->token);
    add(sql, name);
    free(name);
}

static void rewrite_relation(const struct rewrite *rewrite, struct node *name,
                             const struct macro *macro)
{
    const struct macro *counted = macro_find("brood_counted_", name->token);
    if (counted && rewrite->reads_row_counts)
        macro = counted;
    struct buffer sql = {0};
    if (name->operand == name - 4) {
        buffer_printf(&sql, "(FROM " MACRO_SCHEMA "%s() WHERE " MACRO_SCHEMA "brood_is_current(",
                      macro->name);
        add_name(&sql, name->operand, sql_add_string);
        buffer_add_text(&sql, "))");
    } else {
        buffer_printf(&sql, MACRO_SCHEMA "%s()", macro->name);
    }
    if (!node_is_alias(name + 1)) {
        buffer_add_text(&sql, " AS ");
        add_name(&sql, name, sql_add_name);
    }
    node_replace(name->operand, name, buffer_text(&sql));
    buffer_free(&sql);
}

/* Functions */

/* Whether name( calls a function that could be Postgres's: it is in no schema of the user's, and
 * starts no definition, column list or alias. */
static bool is_call(const struct node *name)
{
    const struct node *previous = name->operand - 1;
    if (!node_is(name + 1, "(") || names_cte(name) || node_is(name - 1, "::") ||
        (is_qualified(name) && !is_catalog_schema(name - 2)))
        return false;
    if (previous->clause == CLAUSE_FROM &&
        (node_is(previous, "as )") || node_is_identifier(previous)))
        return false;
    if (node_is(previous, "on"))
        return previous->clause == CLAUSE_FROM;
    return !node_is(previous, "macro function table view into exists references copy");
}

/* The macro that stands in for the function that is called at `name`, or NULL. */
static const struct macro *function_at(const struct rewrite *rewrite, const struct node *name)
{
    const struct macro *macro = macro_find("", name->token);
    if (!macro || !is_call(name))
        return NULL;
    if (macro->kind == MACRO_OVERRIDE)
        return rewrite->is_catalog_query || name->operand->starts_table ? macro : NULL;
    return macro->kind == MACRO_FUNCTION || macro->kind == MACRO_CATALOG_FUNCTION ? macro : NULL;
}

/* DuckDB ignores it after a macro. */
static void rewrite_ordinality(struct node *name)
{
    struct node *with = name[1].partner + 1;
    if (node_is(with, "with") && node_is(with + 1, "ordinality")) {
        node_replace(with, with + 1, "");
        node_wrap(name->operand, with - 1, "(SELECT *, row_number() OVER () AS ordinality FROM ",
                  ")");
    }
}

static void rewrite_function(struct node *name, const struct macro *macro)
{
    /* In FROM, the function's rows come from a macro of their own, or else it has just one. */
    const struct macro *rows = macro_find("brood_rows_of_", name->token);
    bool in_from = name->operand->starts_table;
    char *text = text_format(MACRO_SCHEMA "%s", in_from && rows ? rows->name : macro->name);
    node_replace(name->operand, name, text);
    if (in_from && !rows)
        node_wrap(name->operand, name[1].partner, "unnest([", "])");
    else if (in_from)
        rewrite_ordinality(name);
    else if (text_after(macro->name, "to_reg"))
        values_rewrite_lookup(name);
    free(text);
}

static bool is_account_word(struct token token)
{
    return token_is(token, "current_user") || token_is(token, "session_user") ||
           token_is(token, "current_role") || token_is(token, "user");
}

/* DuckDB's are all 'duckdb', and cannot be redefined. It reserves none of these words, and tables
 * do have columns such as `user`, so only current_user counts where a column could be meant. */
static bool names_account(const struct rewrite *rewrite, const struct node *node)
{
    if (!is_account_word(node->token) || node->operand->starts_table)
        return false;
    if (node_is(node + 1, "("))
        return is_call(node) && node_is(node + 2, ")");
    if (node_is(node - 1, ". as") || node_is(node + 1, ". :"))
        return false;
    bool selects = node_is(rewrite->outline.first, "select");
    if (node_is(node, "user"))
        return selects && !rewrite->has_tables && node_is_select_item(node, node);
    return node_is(node, "current_user") || rewrite->is_catalog_query ||
           (selects && !rewrite->has_tables);
}

static void rewrite_account(struct node *node)
{
    node_replace(node, node, "md_user");
    if (!node_is(node + 1, "("))
        node_wrap(node, node, "", "()");
}

/* Postgres's syntax */

static void rewrite_schema(struct node *node)
{
    if (!is_catalog_schema(node) || node->instead)
        return;
    /* A relation that we lack keeps its schema, for the error to name. */
    if (!node->operand->starts_table || node_is(node + 3, "("))
        node_replace(is_qualified(node) ? node - 2 : node, node + 1, "");
}

static void rewrite_operator(struct node *node)
{
    if (!node_is(node, "operator") || !node_is(node + 1, "(") || !is_catalog_schema(node + 2))
        return;
    node_replace(node, node + 3, "");
    node_replace(node[1].partner, node[1].partner, " ");
}

/* Names compare byte by byte whichever of these is asked for. */
static void rewrite_collation(struct node *node)
{
    if (!node_is(node, "collate"))
        return;
    struct node *name = is_catalog_schema(node + 1) ? node + 3 : node + 1;
    if (node_names(name, "default c posix"))
        node_replace(node, name, "");
}

/* In DuckDB the pattern is a plain regular expression. */
static void rewrite_similar_to(struct node *node)
{
    if (node_is(node - 2, "similar") && node_is(node - 1, "to") &&
        (node->token.kind == TOKEN_STRING || node->token.kind == TOKEN_PARAMETER))
        node_wrap(node, node, MACRO_SCHEMA "brood_similar_pattern(", ")");
}

/* In DuckDB a backslash escapes nothing unless told to, and drivers escape the _ in names. */
static void rewrite_like(struct node *last)
{
    struct node *first = last->operand;
    bool ends_pattern = last[1].token.kind == TOKEN_END || node_is(last + 1, ") ,") ||
                        (last[1].token.kind == TOKEN_WORD && last[1].operand != first);
    if (node_is(first - 1, "like ilike") && ends_pattern && !node_opens(last) &&
        !node_is(first, "any all") && !node_is(last + 1, "escape collate"))
        node_wrap(last, last, "", " ESCAPE '\\' ");
}

/* f(t.*) passes a whole row, which DuckDB spells f(t). */
static void rewrite_whole_row(struct node *star)
{
    struct node *callee =
        node_is(star, "*") && is_qualified(star) ? node_callee(star->parent) : NULL;
    if (callee && star->clause != CLAUSE_SELECT && !node_names(callee, "count columns"))
        node_replace(star - 1, star, "");
}

static void rewrite_synonym(struct node *node)
{
    static const char *const synonyms[][2] = {
        {"json_build_object jsonb_build_object", "json_object"},
        {"json_build_array jsonb_build_array", "json_array"},
        {"json_agg jsonb_agg", "json_group_array"},
        {"json_object_agg jsonb_object_agg", "json_group_object"},
    };
    for (size_t i = 0; i < COUNT_OF(synonyms); i++)
        if (node_names(node, synonyms[i][0]) && is_call(node))
            node_replace(node, node, synonyms[i][1]);
}

/* In FROM, DuckDB's unnest() takes one list. Several go side by side in a select list. */
static void rewrite_unnest(struct node *name)
{
    if (!node_names(name, "unnest") || !name->operand->starts_table || !node_is(name + 1, "("))
        return;
    struct node *comma = node_after_argument(name + 2);
    if (!node_is(comma, ",") || node_is(comma + 2, ":"))
        return;
    for (; node_is(comma, ","); comma = node_after_argument(comma + 1))
        node_replace(comma, comma, "), unnest(");
    node_wrap(name->operand, comma, "(SELECT ", ")");
    rewrite_ordinality(name);
}

static void rewrite_substring(struct node *from)
{
    struct node *callee = node_is(from, "from") ? node_callee(from->parent) : NULL;
    if (callee && node_names(callee, "substring") && from[1].token.kind == TOKEN_STRING &&
        node_is(from + 2, ")")) {
        node_replace(callee, callee, MACRO_SCHEMA "brood_first_match");
        node_replace(from, from, ",");
    }
}

/* Outside FROM, DuckDB's returns a list and not rows. */
static void rewrite_series(struct node *node)
{
    if (node_names(node, "generate_series") && node_is(node + 1, "(") &&
        node->clause == CLAUSE_SELECT)
        node_wrap(node->operand, node[1].partner, "unnest(", ")");
}

/* Result columns */

/* What Postgres names the column after, if the operand that ends at `last` is a call or a cast. */
static struct node *column_namesake(struct node *last)
{
    struct node *first = last->operand;
    if (node_names(first, "cast") && node_is(first + 1, "("))
        first += 2;
    while (token_is_name(first->token) && node_is(first + 1, "."))
        first += 2;
    return node_is_identifier(first) && first->token.kind == TOKEN_WORD &&
                   (first == last || node_is(first + 1, "( :: as"))
               ? first
               : NULL;
}

/* DuckDB would name the column after its whole text, with our edits in it. */
static void name_column(const struct rewrite *rewrite, struct node *last)
{
    if (node_opens(last) || !node_is_select_item(last->operand, last) || node_is_alias(last + 1))
        return;
    struct node *name = column_namesake(last);
    if (!name || (name == last && !last->after) || node_names(name, "columns unpack") ||
        !(rewrite->is_catalog_query || last->operand->instead))
        return;
    char *alias = text_format(" AS \"%.*s\" ", (int)name->token.length, name->token.start);
    for (char *letter = alias + strlen(" AS "); *letter; letter++)
        *letter = *letter >= 'A' && *letter <= 'Z' ? (char)(*letter - 'A' + 'a') : *letter;
    node_wrap(last, last, "", alias);
    free(alias);
}

static void apply_rules(const struct rewrite *rewrite, struct node *node)
{
    const struct macro *macro;
    if ((macro = relation_at(rewrite, node)))
        rewrite_relation(rewrite, node, macro);
    else if ((macro = function_at(rewrite, node)))
        rewrite_function(node, macro);
    else if (templates_is_time_function(node->token) && is_call(node))
        templates_rewrite_time(node);
    else if (rewrite->is_catalog_query && node_names(node, "format") && is_call(node))
        templates_rewrite_format(node);
    else if (names_account(rewrite, node))
        rewrite_account(node);
    values_rewrite_literal(node, rewrite->text_end);
    if (rewrite->is_catalog_query) {
        rewrite_schema(node);
        rewrite_operator(node);
        rewrite_collation(node);
        rewrite_similar_to(node);
        rewrite_like(node);
        rewrite_whole_row(node);
        rewrite_synonym(node);
        rewrite_unnest(node);
        rewrite_substring(node);
        rewrite_series(node);
        values_rewrite_cast(node);
        values_rewrite_column(node);
    }
    name_column(rewrite, node);
}

/* The check that ordinary SQL pays for. It may say yes in vain, but never no. */
static bool may_need_rewriting(struct lexer lexer)
{
    struct token earlier = {0};
    struct token previous = {0};
    for (struct token token; (token = lexer_next(&lexer)).kind != TOKEN_END;) {
        if (token_is_name(token)) {
            const char *name = token.start + (token.kind == TOKEN_QUOTED);
            if ((token.length > 3 && strncasecmp(name, "pg_", 3) == 0) ||
                (token.length >= 18 && strncasecmp(name, "information_schema", 18) == 0) ||
                values_is_object_type(token) || is_account_word(token))
                return true;
        } else if (*token.start == '('
                       ? macro_find("", previous) || templates_is_time_function(previous)
                       : values_is_literal(earlier, token, lexer)) {
            return true;
        }
        earlier = previous;
        previous = token;
    }
    return false;
}

bool compat_rewrite(struct lexer statement, struct buffer *out)
{
    if (!may_need_rewriting(statement))
        return false;
    struct rewrite rewrite = {.text_end = statement.end};
    if (outline_read(&rewrite.outline, statement)) {
        survey(&rewrite);
        for (struct node *node = rewrite.outline.first; node < rewrite.outline.end; node++)
            apply_rules(&rewrite, node);
    }
    bool edited = outline_is_edited(&rewrite.outline);
    if (edited)
        outline_write(&rewrite.outline, out);
    outline_free(&rewrite.outline);
    return edited;
}

bool compat_is_catalog_query(struct lexer statement)
{
    struct rewrite rewrite = {0};
    if (outline_read(&rewrite.outline, statement))
        survey(&rewrite);
    outline_free(&rewrite.outline);
    return rewrite.is_catalog_query;
}
