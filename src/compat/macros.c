#include "compat/macros.h"

#include <assert.h>
#include <ctype.h>
#include <pthread.h>
#include <stdlib.h>

#include "base/buffer.h"
#include "compat/compat.h"

extern const char embedded_builtin_sql[], embedded_objects_sql[], embedded_listings_sql[],
    embedded_pg_catalog_sql[], embedded_pg_views_sql[], embedded_pg_empty_sql[],
    embedded_catalog_functions_sql[], embedded_functions_sql[], embedded_overrides_sql[],
    embedded_information_schema_sql[];

/* In the order they run: DuckDB wants a scalar macro's callees to exist. */
static const struct script {
    const char *sql;
    enum macro_kind kind; /* of its macros, except the helpers, whose names start with brood_ */
} scripts[] = {
    {embedded_builtin_sql, MACRO_HELPER},
    {embedded_functions_sql, MACRO_FUNCTION},
    {embedded_overrides_sql, MACRO_OVERRIDE},
    {embedded_objects_sql, MACRO_HELPER},
    {embedded_listings_sql, MACRO_HELPER},
    {embedded_pg_catalog_sql, MACRO_RELATION},
    {embedded_catalog_functions_sql, MACRO_CATALOG_FUNCTION},
    {embedded_pg_views_sql, MACRO_RELATION},
    {embedded_pg_empty_sql, MACRO_RELATION},
    {embedded_information_schema_sql, MACRO_RELATION},
};

static pthread_once_t loaded = PTHREAD_ONCE_INIT;
static struct macro macros[MACROS_MAX]; /* sorted by name */
static size_t macro_count;
static struct compat_listing listings[COMPAT_MOST_LISTINGS];
static size_t listing_count;
static struct buffer qualified_sql;

/* Fails if the name is too long to be a macro's. */
static bool spell(struct macro *macro, const char *prefix, struct token name)
{
    size_t quote = name.kind == TOKEN_QUOTED;
    size_t length = strlen(prefix);
    if (!token_is_name(name) || length + name.length >= sizeof macro->name)
        return false;
    memcpy(macro->name, prefix, length);
    for (size_t i = quote; i < name.length - quote; i++)
        macro->name[length++] = (char)tolower((unsigned char)name.start[i]);
    macro->name[length] = '\0';
    return true;
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(((const struct macro *)left)->name, ((const struct macro *)right)->name);
}

static struct macro *search(const char *prefix, struct token name)
{
    struct macro key;
    if (!spell(&key, prefix, name))
        return NULL;
    return bsearch(&key, macros, macro_count, sizeof key, compare_names);
}

static void collect_names(const struct script *script)
{
    struct lexer lexer = lexer_of(script->sql, strlen(script->sql));
    for (struct lexer statement; lexer_next_statement(&lexer, &statement);) {
        assert(macro_count < MACROS_MAX);
        struct macro *macro = &macros[macro_count];
        if (lexer_accept(&statement, "CREATE MACRO") && spell(macro, "", lexer_next(&statement))) {
            macro->kind = strncmp(macro->name, "brood_", 6) == 0 ? MACRO_HELPER : script->kind;
            macro->number = macro_count++;
            macro->body = statement;
            macro->is_listing = script->sql == embedded_listings_sql;
        }
    }
}

/* The macro that `token` calls or defines, or NULL. */
static struct macro *called(struct token previous, struct token token, struct lexer rest)
{
    return !token_is(previous, ".") && token_is(lexer_peek(&rest), "(") ? search("", token) : NULL;
}

/* A macro comes after those that it calls, so theirs are known. */
static void trace_listings(struct macro *macro)
{
    struct lexer body = macro->body;
    bool has_counts = false;
    for (struct token previous = {0}, token; (token = lexer_next(&body)).kind != TOKEN_END;
         previous = token) {
        const struct macro *callee = called(previous, token, body);
        assert(!callee || callee->number <= macro->number);
        macro->listings |= callee ? callee->listings : 0;
        has_counts |= token_is(token, "row_count") || token_is(token, "last_value");
    }
    if (macro->is_listing) {
        assert(listing_count < COUNT_OF(listings));
        listings[listing_count] = (struct compat_listing){macro->name, macro->listings, has_counts};
        macro->listings = (listing_set)1 << listing_count++;
    }
}

/* A name in a macro's body is looked up where the macro is called, so each needs its schema. A
 * listing is read as a table, for the engine to choose between its macro and its kept rows. */
static void add_qualified(const struct script *script)
{
    struct lexer lexer = lexer_of(script->sql, strlen(script->sql));
    struct token previous = {0};
    for (;;) {
        const char *blank = lexer.next;
        struct token token = lexer_next(&lexer);
        buffer_add(&qualified_sql, blank, (size_t)(token.start - blank));
        if (token.kind == TOKEN_END)
            return;
        struct macro *macro = called(previous, token, lexer);
        if (macro)
            buffer_add_text(&qualified_sql, MACRO_SCHEMA);
        buffer_add(&qualified_sql, token.start, token.length);
        if (macro && token_is(previous, "MACRO"))
            trace_listings(macro);
        else if (macro && macro->is_listing)
            lexer_accept(&lexer, "( )");
        previous = token;
    }
}

static void load(void)
{
    for (size_t i = 0; i < COUNT_OF(scripts); i++)
        collect_names(&scripts[i]);
    qsort(macros, macro_count, sizeof *macros, compare_names);
    for (size_t i = 0; i < COUNT_OF(scripts); i++)
        add_qualified(&scripts[i]);
    buffer_add_u8(&qualified_sql, '\0');
}

const struct macro *macro_find(const char *prefix, struct token name)
{
    pthread_once(&loaded, load);
    return search(prefix, name);
}

const char *compat_sql(void)
{
    pthread_once(&loaded, load);
    return qualified_sql.data;
}

const struct compat_listing *compat_listing(size_t number)
{
    pthread_once(&loaded, load);
    return &listings[number];
}

listing_set compat_listings_in(struct lexer rewritten)
{
    listing_set found = 0;
    for (struct token token; (token = lexer_next(&rewritten)).kind != TOKEN_END;) {
        bool is_ours = token_is(token, COMPAT_SCHEMA) && lexer_accept(&rewritten, ".");
        const struct macro *macro = is_ours ? macro_find("", lexer_next(&rewritten)) : NULL;
        found |= macro ? macro->listings : 0;
    }
    return found;
}
