#include "compat/outline.h"

#include <strings.h>

#include "base/buffer.h"
#include "base/memory.h"
#include "base/text.h"

struct insertion {
    struct insertion *next;
    char text[];
};

#define CLAUSE_ENDS                                                                                \
    "where group having window qualify order limit offset fetch for union intersect except into "  \
    "returning"

static bool is_listed(const char *word, size_t length, const char *list)
{
    while (*list) {
        size_t listed = strcspn(list, " ");
        if (listed == length && strncasecmp(word, list, length) == 0)
            return true;
        list += listed + (list[listed] == ' ');
    }
    return false;
}

bool node_is(const struct node *node, const char *spellings)
{
    struct token token = node->token;
    if (token.kind != TOKEN_WORD && token.kind != TOKEN_SYMBOL)
        return false;
    if (!is_listed(token.start, token.length, spellings))
        return false;
    /* CREATE VIEW v AS SELECT and AS FROM start a query; no other keyword we seek follows AS. */
    bool is_label =
        token_is(node[-1].token, ".") ||
        (token_is(node[-1].token, "as") && !is_listed(token.start, token.length, "select from"));
    return token.kind == TOKEN_SYMBOL || !is_label;
}

bool node_names(const struct node *node, const char *names)
{
    struct token token = node->token;
    size_t quote = token.kind == TOKEN_QUOTED;
    return token_is_name(token) && is_listed(token.start + quote, token.length - 2 * quote, names);
}

bool node_is_identifier(const struct node *node)
{
    return token_is_name(node->token) &&
           !node_is(node,
                    CLAUSE_ENDS " select distinct from as on using join inner cross natural "
                                "full lateral by values and or not in is isnull notnull like "
                                "ilike similar to between case when then else end collate at");
}

struct node *node_callee(struct node *bracket)
{
    return node_is(bracket, "(") && bracket->operand != bracket ? bracket - 1 : NULL;
}

struct node *node_after_argument(struct node *node)
{
    while (!node_is(node, ", )"))
        node = (node->partner ? node->partner : node) + 1;
    return node;
}

static bool ends_select_item(const struct node *node)
{
    return node->token.kind == TOKEN_END || node_is(node, ", ) ; from " CLAUSE_ENDS);
}

bool node_is_alias(const struct node *node)
{
    if (node->clause == CLAUSE_FROM && node_is(node, "left right semi anti asof positional"))
        return false;
    return node_is(node, "as") || (node_is_identifier(node) &&
                                   (node->clause == CLAUSE_FROM || ends_select_item(node + 1)));
}

bool node_is_select_item(const struct node *first, const struct node *last)
{
    return first[-1].clause == CLAUSE_SELECT && node_is(first - 1, "select distinct ,") &&
           (ends_select_item(last + 1) || node_is_alias(last + 1));
}

static bool ends_operand(const struct node *node)
{
    return node_is(node, ") ]") || node_is_identifier(node) || node->token.kind == TOKEN_STRING ||
           node->token.kind == TOKEN_PARAMETER;
}

static bool continues_operand(const struct node *node)
{
    if (node[-1].token.kind == TOKEN_END)
        return false;
    if (node_is(node, "("))
        return node_is_identifier(node - 1);
    if (node_is(node, "["))
        return ends_operand(node - 1);
    return node_is(node, ". ::") || node_is(node - 1, ". ::");
}

/* FROM also occurs in IS DISTINCT FROM and in a few functions' arguments. */
static bool starts_from_clause(struct node *node)
{
    struct node *callee = node_callee(node->parent);
    return node_is(node, "from") && !node_is(node - 1, "distinct") &&
           !(callee && node_names(callee, "extract substring trim overlay"));
}

static enum clause clause_after(struct node *node)
{
    if (node_is(node, "select"))
        return CLAUSE_SELECT;
    if (starts_from_clause(node))
        return CLAUSE_FROM;
    if (node_is(node, "values set with " CLAUSE_ENDS) && !node_is(node - 1, "within") &&
        !node_is(node + 1, "ordinality time"))
        return CLAUSE_OTHER;
    return node[-1].clause;
}

static bool closes(const struct node *node, const struct node *bracket)
{
    return (node_is(node, ")") && node_is(bracket, "(")) ||
           (node_is(node, "]") && node_is(bracket, "[")) ||
           (node_is(node, "}") && node_is(bracket, "{")) ||
           (node_is(node, "end") && node_is(bracket, "case"));
}

static bool find_structure(struct outline *outline)
{
    struct node *outside = outline->first - 1;
    struct node *open = outside;
    for (struct node *node = outline->first; node < outline->end; node++) {
        if (closes(node, open)) {
            open->partner = node;
            node->partner = open;
            node->operand = open->operand;
            node->clause = open[-1].clause;
            node->parent = open = open->parent;
            continue;
        }
        if (node_is(node, ") ] }") || node->token.kind == TOKEN_UNCLOSED)
            return false;
        node->parent = open;
        node->operand = continues_operand(node) ? node[-1].operand : node;
        node->starts_table =
            node[-1].clause == CLAUSE_FROM &&
            (node_is(node - 1, "join lateral , (") || starts_from_clause(node - 1));
        node->clause = clause_after(node);
        if (node_is(node, "( [ { case")) {
            node->clause = node->starts_table ? CLAUSE_FROM : CLAUSE_OTHER;
            open = node;
        }
    }
    return open == outside;
}

bool outline_read(struct outline *outline, struct lexer statement)
{
    size_t count = 0;
    for (struct lexer ahead = statement; lexer_next(&ahead).kind != TOKEN_END;)
        count++;
    struct node *nodes = memory_new(count + 2 * OUTLINE_MARGIN, sizeof *nodes);
    outline->first = nodes + OUTLINE_MARGIN;
    outline->end = outline->first + count;
    for (struct node *node = outline->first; node < outline->end; node++)
        node->token = lexer_next(&statement);
    return find_structure(outline);
}

static void free_insertions(struct insertion *insertion)
{
    while (insertion) {
        struct insertion *next = insertion->next;
        free(insertion);
        insertion = next;
    }
}

void outline_free(struct outline *outline)
{
    for (struct node *node = outline->first; node < outline->end; node++) {
        free_insertions(node->before);
        free(node->instead);
        free_insertions(node->after);
    }
    free(outline->first - OUTLINE_MARGIN);
}

static void insert(struct insertion **place, const char *text)
{
    size_t size = strlen(text) + 1;
    struct insertion *insertion = memory_new(1, sizeof *insertion + size);
    memcpy(insertion->text, text, size);
    insertion->next = *place;
    *place = insertion;
}

void node_wrap(struct node *first, struct node *last, const char *before, const char *after)
{
    insert(&first->before, before);
    struct insertion **tail = &last->after;
    while (*tail)
        tail = &(*tail)->next;
    insert(tail, after);
}

void node_replace(struct node *first, struct node *last, const char *text)
{
    for (struct node *node = first; node <= last; node++) {
        free(node->instead);
        /* A blank keeps the neighbours from joining into some other token. */
        node->instead = text_copy(node == first && *text ? text : " ");
    }
}

bool outline_is_edited(const struct outline *outline)
{
    for (const struct node *node = outline->first; node < outline->end; node++)
        if (node->before || node->instead)
            return true;
    return false;
}

static void write_insertions(const struct insertion *insertion, struct buffer *out)
{
    for (; insertion; insertion = insertion->next)
        buffer_add_text(out, insertion->text);
}

void outline_write(const struct outline *outline, struct buffer *out)
{
    const char *written = outline->first->token.start;
    for (const struct node *node = outline->first; node < outline->end; node++) {
        buffer_add(out, written, (size_t)(node->token.start - written));
        /* In SELECT'a'::regclass, what is added must not join the word before it. */
        if ((node->before || node->instead) && written == node->token.start &&
            node[-1].token.kind == TOKEN_WORD)
            buffer_add_text(out, " ");
        write_insertions(node->before, out);
        if (node->instead)
            buffer_add_text(out, node->instead);
        else
            buffer_add(out, node->token.start, node->token.length);
        write_insertions(node->after, out);
        written = node->token.start + node->token.length;
    }
}
