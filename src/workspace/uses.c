/* Which databases a statement may use, judged by its words. Too many is harmless. A database that
 * only a view names is missed, and is attached when DuckDB reports it missing. */
#include <strings.h>

#include "base/memory.h"
#include "workspace/state.h"

#define LONGEST_PATH 600 /* of a string that may be a name, such as 'db.main' */

struct use *guest_find_use(const struct guest *guest, const struct database *database)
{
    for (size_t i = 0; i < guest->use_count; i++) {
        if (guest->uses[i].database == database)
            return &guest->uses[i];
    }
    return NULL;
}

static void note_name(struct guest *guest, const char *name, size_t length)
{
    struct database *database = sources_find(name, length);
    if (!database)
        return;
    struct use *use = guest_find_use(guest, database);
    if (!use) {
        guest->uses = memory_resize(guest->uses, guest->use_count + 1, sizeof *use);
        use = &guest->uses[guest->use_count++];
        *use = (struct use){.database = database};
    }
    use->now = true;
}

static bool has_prefix(struct token token, const char *prefix)
{
    return token.length >= strlen(prefix) && strncasecmp(token.start, prefix, strlen(prefix)) == 0;
}

/* Returns whether a word is one of DuckDB's catalog functions. */
static bool note_names(struct guest *guest, struct lexer lexer, bool in_string)
{
    bool lists_all = false;
    for (struct token token; (token = lexer_next(&lexer)).kind != TOKEN_END;) {
        if (token.kind == TOKEN_WORD) {
            note_name(guest, token.start, token.length);
            lists_all |= has_prefix(token, "duckdb_") || has_prefix(token, "pragma_database");
        } else if (token.length <= LONGEST_PATH &&
                   (token.kind == TOKEN_QUOTED || (token.kind == TOKEN_STRING && !in_string))) {
            char *value = token_value(token);
            note_name(guest, value, strlen(value));
            if (token.kind == TOKEN_STRING)
                lists_all |= note_names(guest, lexer_of(value, strlen(value)), true);
            free(value);
        }
    }
    return lists_all;
}

static bool starts_listing(struct lexer sql)
{
    static const char *const listings[] = {"SHOW ALL",
                                           "SHOW DATABASES",
                                           "SHOW SCHEMAS",
                                           "DESCRIBE ALL",
                                           "PRAGMA database_list",
                                           "PRAGMA database_size",
                                           "PRAGMA show_databases",
                                           "PRAGMA show_tables_expanded"};
    for (size_t i = 0; i < COUNT_OF(listings); i++) {
        if (lexer_accept(&sql, listings[i]))
            return true;
    }
    return lexer_accept(&sql, "DESCRIBE") && lexer_peek(&sql).kind == TOKEN_END;
}

bool guest_note_uses(struct guest *guest, const char *search_path)
{
    /* DuckDB does not quote every name in a search path that would need it. */
    note_name(guest, search_path, strcspn(search_path, ".,"));
    note_names(guest, lexer_of(search_path, strlen(search_path)), true);
    return note_names(guest, guest->visit.sql, false) || starts_listing(guest->visit.sql);
}
