#include "cli/shell/local_files.h"

#include <fnmatch.h>
#include <strings.h>

#include "base/buffer.h"
#include "base/field.h"
#include "base/memory.h"
#include "base/text.h"
#include "cli/load.h"
#include "cli/progress.h"
#include "sql/quote.h"

#define DEEPEST 64

/* Where a scan of the statement stands, within one pair of brackets. */
struct level {
    bool has_query; /* so FROM starts tables, as it does not in trim(a FROM b) */
    bool in_tables; /* between FROM and the next clause */
    bool is_reader; /* the arguments of read_csv() and the like */
};

struct scan {
    struct level levels[DEEPEST];
    size_t depth;
    struct token previous;
    bool expects_table;
};

static bool is_any(struct token token, const char *const *words)
{
    while (*words && !token_is(token, *words))
        words++;
    return *words != NULL;
}

#define IS_ANY(token, ...) is_any(token, (const char *const[]){__VA_ARGS__, NULL})

static bool names_reader(struct token token)
{
    return token.kind == TOKEN_WORD &&
           (strncasecmp(token.start, "read_", strlen("read_")) == 0 ||
            strncasecmp(token.start, "parquet_", strlen("parquet_")) == 0 ||
            token_is(token, "SNIFF_CSV"));
}

static struct level *level_of(struct scan *scan)
{
    return &scan->levels[MIN(scan->depth, DEEPEST - 1)];
}

static void advance(struct scan *scan, struct token token)
{
    struct level *level = level_of(scan);
    bool starts_tables = token_is(token, "FROM") && !token_is(scan->previous, "DISTINCT") &&
                         (level->has_query || token_is(scan->previous, "("));
    if (IS_ANY(token, "(", "[")) {
        bool is_reader = token_is(token, "[") ? level->is_reader && token_is(scan->previous, "(")
                                              : names_reader(scan->previous);
        scan->depth++;
        *level_of(scan) = (struct level){.is_reader = is_reader};
    } else if (IS_ANY(token, ")", "]")) {
        scan->depth -= scan->depth > 0;
    } else if (IS_ANY(token, "SELECT", "WHERE", "GROUP", "HAVING", "ORDER", "QUALIFY", "WINDOW",
                      "LIMIT", "RETURNING", "VALUES", "SET")) {
        level->in_tables = false;
    }
    level->has_query |= IS_ANY(token, "SELECT", "WITH", "UNION");
    level->in_tables |= starts_tables;
    scan->expects_table = starts_tables || IS_ANY(token, "JOIN", "DESCRIBE", "SUMMARIZE") ||
                          (level->in_tables && token_is(token, ","));
    scan->previous = token;
}

static bool is_local(const char *name)
{
    return !text_after(name, "/brood/uploads/") && !strstr(name, "://");
}

static bool names_data_file(const char *name)
{
    return fnmatch("*.@(csv|tsv|txt|json|jsonl|ndjson|parquet)?(.gz)", name,
                   FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

static bool add_upload(struct buffer *sql, const struct invocation *call, const char *file,
                       bool as_table, struct error *err)
{
    if (option_flag(call, "saas-mode"))
        return error_set(err, SQLSTATE_INSUFFICIENT_PRIVILEGE,
                         "cannot read local file \"%s\" in saas_mode", file);
    if (as_table) {
        json_auto_t *reply = load_file(call, file, "/v1/uploads/inspect", json_object(), err);
        buffer_printf(sql, "(%s)", field_text_or(reply, "sql", ""));
        return reply != NULL;
    }
    char *path = load_upload(call, file, err);
    if (!path)
        return false;
    sql_add_string(sql, path);
    free(path);
    return true;
}

/* DuckDB lets orders.id name a column of 'orders.csv', unless an alias follows. */
static void add_alias(struct buffer *sql, const char *file, struct token next)
{
    if (token_is_name(next) &&
        !IS_ANY(next, "WHERE", "GROUP", "ORDER", "LIMIT", "SELECT", "JOIN", "LEFT", "RIGHT", "FULL",
                "INNER", "CROSS", "NATURAL", "ON", "USING"))
        return;
    char *stem = memory_copy(basename(file), strcspn(basename(file), "."));
    if (*stem) {
        buffer_add_text(sql, " AS ");
        sql_add_name(sql, stem);
    }
    free(stem);
}

char *local_files_upload(const struct invocation *call, struct lexer statement, struct error *err)
{
    struct buffer sql = {0};
    struct scan scan = {.levels[0].has_query = true};
    bool is_copy = token_is(lexer_peek(&statement), "COPY");
    const char *copied = statement.next;
    bool ok = true;
    for (struct token token; ok && (token = lexer_next(&statement)).kind != TOKEN_END;) {
        const struct level *level = level_of(&scan);
        char *file = token.kind == TOKEN_STRING ? token_value(token) : NULL;
        bool is_argument = ((level->is_reader && IS_ANY(scan.previous, "(", "[", ",")) ||
                            (is_copy && scan.depth == 0 && scan.expects_table));
        if (file && is_local(file) &&
            (is_argument || (scan.expects_table && names_data_file(file)))) {
            buffer_add(&sql, copied, (size_t)(token.start - copied));
            copied = token.start + token.length;
            ok = add_upload(&sql, call, file, !is_argument, err);
            if (!is_argument && level->in_tables)
                add_alias(&sql, file, lexer_peek(&statement));
        }
        free(file);
        advance(&scan, token);
    }
    progress_end();
    buffer_add(&sql, copied, (size_t)(statement.end - copied));
    if (ok)
        return buffer_text(&sql);
    buffer_free(&sql);
    return NULL;
}
