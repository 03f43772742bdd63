#include "compat/values.h"

#include <ctype.h>
#include <strings.h>

#include "base/buffer.h"
#include "base/memory.h"
#include "base/text.h"
#include "compat/macros.h"
#include "compat/outline.h"
#include "sql/quote.h"

#define TEXT_TYPES "text varchar character name cstring"

static const struct {
    const char *names;
    const char *duckdb_type;
} missing_types[] = {
    {"name cstring pg_node_tree aclitem sql_identifier character_data yes_or_no", "VARCHAR"},
    {"oid xid cid", "UINTEGER"},
    {"cardinal_number", "INTEGER"},
    {"int2vector", "SMALLINT[]"},
    {"oidvector", "UINTEGER[]"},
    {"jsonb", "JSON"},
};

/* Literals */

static bool is_array_type(struct lexer type)
{
    /* The longest is like pg_catalog.timestamp(3) without time zone[]. */
    int depth = 0;
    for (int i = 0; i < 10; i++) {
        struct token token = lexer_next(&type);
        depth += token_is(token, "(") - token_is(token, ")");
        if (depth == 0 && token.kind == TOKEN_SYMBOL && !strchr(".)", *token.start))
            return token_is(token, "[") && token_is(lexer_next(&type), "]");
        if (depth < 0 || token.kind == TOKEN_END)
            break;
    }
    return false;
}

static bool is_array_literal(struct token callee, struct token token, struct lexer rest)
{
    if (token.kind != TOKEN_STRING || token.start[0] != '\'' || token.start[1] != '{')
        return false;
    if (lexer_accept(&rest, "::") || (token_is(callee, "cast") && lexer_accept(&rest, "as")))
        return is_array_type(rest);
    return (token_is(callee, "any") || token_is(callee, "all")) && lexer_accept(&rest, ")");
}

/* DuckDB would take one byte from the hex and the rest as text, without complaint. */
static bool is_hex_literal(struct token token, struct lexer rest)
{
    size_t prefix = strlen("'\\x");
    return token.kind == TOKEN_STRING && token.length > prefix &&
           memcmp(token.start, "'\\x", prefix) == 0 && lexer_accept(&rest, ":: bytea") &&
           prefix + strspn(token.start + prefix, "0123456789abcdefABCDEF") == token.length - 1 &&
           token.length % 2 == 0;
}

bool values_is_literal(struct token callee, struct token token, struct lexer rest)
{
    return is_array_literal(callee, token, rest) || is_hex_literal(token, rest);
}

/* Adds the element at `text` as a string or NULL, and returns what follows it. */
static const char *add_element(struct buffer *list, const char *text)
{
    struct buffer element = {0};
    bool quoted = *text == '"';
    for (text += quoted; *text && !strchr(quoted ? "\"" : ",{}", *text); text++) {
        text += text[0] == '\\' && text[1];
        buffer_add(&element, text, 1);
    }
    while (!quoted && element.length > 0 &&
           isspace((unsigned char)element.data[element.length - 1]))
        element.length--;
    if (!quoted && strcasecmp(buffer_text(&element), "null") == 0)
        buffer_add_text(list, "NULL");
    else
        sql_add_string(list, buffer_text(&element));
    buffer_free(&element);
    return text + (quoted && *text);
}

/* Fails unless `text` is one well-formed array. */
static bool add_list(struct buffer *list, const char *text)
{
    size_t depth = 0;
    bool wants_element = true;
    do {
        if (isspace((unsigned char)*text)) {
            text++;
        } else if (*text == '{' && wants_element) {
            buffer_add_text(list, "[");
            depth++;
            text++;
        } else if (*text == '}' && (!wants_element || list->data[list->length - 1] == '[')) {
            buffer_add_text(list, "]");
            wants_element = false;
            depth--;
            text++;
        } else if (*text == ',' && !wants_element) {
            buffer_add_text(list, ",");
            wants_element = true;
            text++;
        } else if (wants_element && !strchr(",}", *text)) {
            text = add_element(list, text);
            wants_element = false;
        } else {
            return false;
        }
    } while (depth > 0);
    return *text == '\0';
}

/* Elements take the other operand's type in an IN list, as they do in Postgres, but not in a list
 * value. Returns whether the comparison around `literal` could become one. */
static bool rewrite_as_in_list(struct node *literal, struct buffer *list)
{
    bool any = node_is(literal - 2, "any") && node_is(literal - 3, "=") &&
               !node_is(literal - 4, "< > ! =");
    bool none =
        node_is(literal - 2, "all") && ((node_is(literal - 4, "<") && node_is(literal - 3, ">")) ||
                                        (node_is(literal - 4, "!") && node_is(literal - 3, "=")));
    if ((!any && !none) || !node_is(literal + 1, ")") || list->length == strlen("[]"))
        return false;
    node_replace(literal - (any ? 3 : 4), literal - 2, any ? "IN" : "NOT IN");
    list->length--;
    node_replace(literal, literal, buffer_text(list) + 1);
    return true;
}

static void rewrite_array_literal(struct node *node)
{
    char *text = token_value(node->token);
    struct buffer list = {0};
    if (add_list(&list, text) && !rewrite_as_in_list(node, &list))
        node_replace(node, node, buffer_text(&list));
    buffer_free(&list);
    free(text);
}

static void rewrite_hex_literal(struct node *node)
{
    size_t prefix = strlen("'\\x");
    char *call =
        text_format("unhex('%.*s)", (int)(node->token.length - prefix), node->token.start + prefix);
    node_replace(node, node, call);
    free(call);
}

void values_rewrite_literal(struct node *node, const char *end)
{
    struct lexer rest = {node->token.start + node->token.length, end};
    if (is_array_literal(node[-2].token, node->token, rest))
        rewrite_array_literal(node);
    else if (is_hex_literal(node->token, rest))
        rewrite_hex_literal(node);
}

/* Object identifiers. In Postgres a regclass is a number that prints as a name. DuckDB has no such
 * type, so each use becomes the one or the other, according to what surrounds it. */

bool values_is_object_type(struct token name)
{
    return name.length > 3 && strncasecmp(name.start, "reg", 3) == 0 &&
           macro_find("brood_from_", name);
}

/* Skips the schema that qualifies a type. */
static struct node *type_name(struct node *type)
{
    return node_names(type, "pg_catalog information_schema") && node_is(type + 1, ".") ? type + 2
                                                                                       : type;
}

static bool is_cast_keyword(struct node *node)
{
    struct node *callee = node_is(node, "as") ? node_callee(node->parent) : NULL;
    return callee && node_names(callee, "cast try_cast");
}

/* The type that `next` casts the operand before it to, or NULL. */
static struct node *cast_target(struct node *next)
{
    return node_is(next, "::") || is_cast_keyword(next) ? type_name(next + 1) : NULL;
}

static struct node *enclosing_callee(struct node *first, struct node *last)
{
    bool is_argument = node_is(first - 1, "( ,") && node_is(last + 1, ") , order");
    return is_argument ? node_callee(first->parent) : NULL;
}

static bool is_used_as_text(struct node *first, struct node *last)
{
    while (first[-1].partner == last + 1 && first[-1].operand == first - 1 &&
           !node_is(first - 2, "in values")) {
        first--;
        last++;
    }
    struct node *target = cast_target(last + 1);
    if (target)
        return node_names(target, TEXT_TYPES);
    if (node_is(first - 1, "|") || node_is(last + 1, "|"))
        return true;
    if (node_is_select_item(first, last))
        return !node_is(first->parent - 1, "in any all =");

    struct node *callee = enclosing_callee(first, last);
    if (!callee || node_names(callee, "coalesce nullif any all"))
        return false;
    const struct macro *macro = macro_find("", callee->token);
    return !macro || macro->kind != MACRO_CATALOG_FUNCTION;
}

static void wrap_in_macro(struct node *first, struct node *last, const char *prefix,
                          struct token type)
{
    char call[sizeof MACRO_SCHEMA + MACRO_NAME_SIZE + 1];
    text_write(call, sizeof call, MACRO_SCHEMA "%s(", macro_find(prefix, type)->name);
    node_wrap(first, last, call, ")");
}

/* first..last is the whole cast, and what is left of it must be its operand. */
static void convert_object(struct node *first, struct node *last, struct token type)
{
    struct node *callee = enclosing_callee(first, last);
    if (callee && node_names(callee, "nextval currval setval"))
        return; /* DuckDB wants the sequence's name as a constant */
    wrap_in_macro(first, last, "brood_from_", type);
    if (is_used_as_text(first, last))
        wrap_in_macro(first, last, "brood_show_", type);
}

static void rewrite_object_cast(struct node *cast, struct node *type)
{
    bool is_call = !node_is(cast, "::");
    struct node *first = is_call ? cast->parent->operand : cast->operand;
    struct node *last = is_call ? cast->parent->partner : type;
    /* The macros are overloaded for names and numbers, so a parameter needs a type. */
    bool is_parameter = cast[-1].token.kind == TOKEN_PARAMETER;
    node_replace(cast, type, is_parameter ? "::VARCHAR" : "");
    if (is_call)
        node_replace(cast->parent - 1, cast->parent - 1, "");
    convert_object(first, last, type->token);
}

void values_rewrite_lookup(struct node *name)
{
    size_t prefix = strlen("to_");
    struct token type = {TOKEN_WORD, name->token.start + prefix, name->token.length - prefix};
    if (name->token.kind == TOKEN_WORD && is_used_as_text(name->operand, name[1].partner))
        wrap_in_macro(name->operand, name[1].partner, "brood_show_", type);
}

void values_rewrite_cast(struct node *node)
{
    struct node *type = cast_target(node);
    if (!type)
        return;
    if (values_is_object_type(type->token)) {
        if (node_is(type + 1, "["))
            node_replace(node + 1, type, "UINTEGER");
        else
            rewrite_object_cast(node, type);
    }
    for (size_t i = 0; i < COUNT_OF(missing_types); i++)
        if (node_names(type, missing_types[i].names))
            node_replace(node + 1, type, missing_types[i].duckdb_type);
}

/* Vectors are lists here. In Postgres they count from 0 and print with spaces between elements. */
static void rewrite_vector(struct node *first, struct node *last)
{
    struct node *callee = enclosing_callee(first, last);
    struct node *target = cast_target(last + 1);
    bool is_result = node_is_select_item(first, last) && first->parent->token.kind == TOKEN_END;
    if (is_result || (target && node_names(target, TEXT_TYPES)))
        node_wrap(first, last, "array_to_string(", ", ' ')");
    else if (node_is(last + 1, "["))
        node_replace(last + 1, last + 1, "[1 + ");
    else if (callee && node_names(callee, "generate_subscripts array_lower array_upper"))
        node_wrap(callee->operand, callee[1].partner, "(", " - 1)");
}

void values_rewrite_column(struct node *node)
{
    if (!node_is_identifier(node) || node_is(node + 1, ". (") || node_is(node - 1, "as") ||
        (node->operand == node && node[-1].partner && node[-1].partner < node))
        return;
    if (node_names(node, "indkey indoption indclass indcollation proargtypes")) {
        rewrite_vector(node->operand, node);
    } else if (node_names(node, "typinput typoutput typreceive typsend")) {
        static const struct token regproc = {TOKEN_WORD, "regproc", sizeof "regproc" - 1};
        convert_object(node->operand, node, regproc);
    }
}
