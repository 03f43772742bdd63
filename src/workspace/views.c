/* DuckDB resolves the names in a view when it is read. So a shared view over a table that has been
 * dropped, or that is in another of the owner's databases, would quietly read the reader's table of
 * that name. Here a view that a statement names is first bound apart from the reader's session.
 *
 * A macro's names resolve on the reader's search path, so here each of its tables is looked up, and
 * so are those of the macros that it calls. */
#include "base/field.h"
#include "base/text.h"
#include "workspace/contents.h"
#include "workspace/state.h"

static struct connection *connect_apart(struct error *err)
{
    struct connection *connection = connection_open(err);
    if (connection && connection_use(connection, SYSTEM_DATABASE, err))
        return connection;
    connection_close(connection);
    return NULL;
}

/* Arrays of views, by their name in lowercase. */
static json_t *index_views(const char *alias, struct error *err)
{
    struct connection *connection = connect_apart(err);
    json_auto_t *views = connection ? contents_list(connection, alias, CONTENT_VIEW, err) : NULL;
    connection_close(connection);

    json_t *index = views ? json_object() : NULL;
    size_t i;
    json_t *view;
    json_array_foreach (views, i, view) {
        char *key = text_lowercase(text_copy(field_text(view, "name")));
        if (!json_object_get(index, key))
            json_object_set_new(index, key, json_array());
        json_array_append(json_object_get(index, key), view);
        free(key);
    }
    return index;
}

struct reach {
    const struct database *share;
    const struct database *own; /* one of the reader's that the view scans */
    bool leaves_share;
};

static bool note_scan(void *context, const json_t *node)
{
    struct reach *reach = context;
    const char *name = field_item(plan_path(node, "function_data"), 0);
    const struct database *database = name ? sources_find(name, strlen(name)) : NULL;
    reach->leaves_share |= database && database != reach->share;
    if (database && database->is_owner)
        reach->own = database;
    return true;
}

static bool plan_reading(struct connection *connection, const char *path, json_t **plan,
                         struct error *err)
{
    char *sql = text_format("FROM %s", path);
    struct statement *query = statement_parse(connection, sql, strlen(sql), err);
    bool ok = query && statement_plan(query, NULL, plan, err);
    statement_free(query);
    free(sql);
    return ok;
}

static bool check_reach(const struct reach *reach, const char *kind, const char *name,
                        struct error *err)
{
    return !reach->own ||
           error_set(
               err, SQLSTATE_UNDEFINED_TABLE,
               "%s \"%s\" of share \"%s\" reads database \"%s\", which is not part of the share",
               kind, name, reach->share->alias, reach->own->alias);
}

/* Unlocks. */
static bool check_view(const json_t *view, struct reach *reach, struct error *err)
{
    json_auto_t *plan = NULL;
    workspace_unlock();
    struct connection *connection = connect_apart(err);
    bool ok = connection && plan_reading(connection, field_text(view, "path"), &plan, err);
    connection_close(connection);
    workspace_lock();

    err->position = 0;
    plan_walk(plan, note_scan, reach);
    return ok && check_reach(reach, "view", field_text(view, "name"), err);
}

/* Views that keep to their share are taken out of `unchecked`. Unlocks. */
static bool check_word(const struct database *share, json_t *unchecked, struct token word,
                       struct error *err)
{
    char *key = text_lowercase(token_value(word));
    json_auto_t *views = json_incref(json_object_get(unchecked, key));
    struct reach reach = {.share = share};
    bool ok = true;
    for (size_t i = 0; ok && i < json_array_size(views); i++)
        ok = check_view(json_array_get(views, i), &reach, err);
    if (ok && !reach.leaves_share)
        json_object_del(unchecked, key);
    free(key);
    return ok;
}

static bool check_share(struct database *share, struct lexer sql, struct error *err)
{
    int64_t hold = share->attach.hold;
    if (share->views_hold != hold) {
        workspace_unlock();
        json_t *index = index_views(share->alias, err);
        workspace_lock();
        if (!index)
            return false;
        json_decref(share->unchecked_views);
        share->unchecked_views = index;
        share->views_hold = hold;
    }

    json_auto_t *unchecked = json_incref(share->unchecked_views);
    for (struct token word;
         json_object_size(unchecked) > 0 && (word = lexer_next(&sql)).kind != TOKEN_END;) {
        if (token_is_name(word) && !check_word(share, unchecked, word, err))
            return false;
    }
    return true;
}

/* Unlocks. */
static bool index_macros(struct database *share, struct error *err)
{
    int64_t hold = share->attach.hold;
    if (share->macros_hold == hold)
        return true;
    workspace_unlock();
    struct connection *connection = connect_apart(err);
    json_t *macros = connection ? contents_macros(connection, share->alias, err) : NULL;
    connection_close(connection);
    workspace_lock();
    if (!macros)
        return false;
    json_decref(share->macros);
    share->macros = macros;
    share->macros_hold = hold;
    return true;
}

static bool is_alias(struct token word, const struct database *share)
{
    char *name = token_value(word);
    bool same = sources_find(name, strlen(name)) == share;
    free(name);
    return same;
}

/* One call of a shared macro. */
struct expansion {
    struct guest *guest;
    const struct database *share;
    bool is_searched_first;
    json_t *macros;
    json_t *reached; /* names of macros, as keys in the order of their discovery */
};

/* Unlocks. */
static bool check_tables(const struct expansion *expansion, const char *name, const json_t *tables,
                         struct error *err)
{
    struct reach reach = {.share = expansion->share};
    for (size_t i = 0; i < json_array_size(tables); i++) {
        json_auto_t *plan = NULL;
        struct error left_to_the_call;
        workspace_unlock();
        bool found = plan_reading(expansion->guest->connection, field_item(tables, i), &plan,
                                  &left_to_the_call);
        workspace_lock();
        if (found)
            plan_walk(plan, note_scan, &reach);
    }
    return check_reach(&reach, "macro", name, err);
}

/* A call of the share's own macro must find that, and not one of the reader's with its name. */
static bool check_call(const struct expansion *expansion, const char *caller, const json_t *parts,
                       struct error *err)
{
    size_t count = json_array_size(parts);
    char *name = text_lowercase(text_copy(field_item(parts, count - 1)));
    const json_t *macro = json_object_get(expansion->macros, name);
    const char *first = field_item(parts, 0);
    const struct database *named = count > 1 ? sources_find(first, strlen(first)) : NULL;
    bool is_found = named ? named == expansion->share : expansion->is_searched_first;
    if (macro && is_found)
        json_object_set_new(expansion->reached, name, json_true());
    bool ok =
        !macro || is_found || field_flag(macro, "is_also_built_in") ||
        error_set(err, SQLSTATE_UNDEFINED_FUNCTION,
                  "macro \"%s\" of share \"%s\" would look for macro \"%s\" outside the share",
                  caller, expansion->share->alias, name);
    free(name);
    return ok;
}

/* Unlocks. */
static bool check_reached(const struct expansion *expansion, struct error *err)
{
    const char *name;
    json_t *unused;
    json_object_foreach (expansion->reached, name, unused) {
        const json_t *macro = json_object_get(expansion->macros, name);
        const json_t *calls = json_object_get(macro, "calls");
        bool ok = check_tables(expansion, name, json_object_get(macro, "tables"), err);
        for (size_t i = 0; ok && i < json_array_size(calls); i++)
            ok = check_call(expansion, name, json_array_get(calls, i), err);
        if (!ok)
            return error_hint(err, "A macro finds names on your search path. USE the share first.");
    }
    return true;
}

/* Unlocks. */
static bool check_macro(struct guest *guest, struct database *share, struct token name,
                        struct error *err)
{
    if (!index_macros(share, err))
        return false;
    char *key = text_lowercase(token_value(name));
    char *path = connection_search_path(guest->connection);
    struct lexer entries = lexer_of(path, strlen(path));
    json_auto_t *macros = json_incref(share->macros);
    json_auto_t *reached = json_pack("{s:b}", key, true);
    bool is_first =
        sources_find(path, strcspn(path, ".,")) == share || is_alias(lexer_next(&entries), share);
    free(path);
    free(key);
    return check_reached(&(struct expansion){guest, share, is_first, macros, reached}, err);
}

/* Checks the calls that begin with the share's name. Any other has the share on its search path. */
static bool check_macros(struct guest *guest, struct database *share, struct lexer sql,
                         struct error *err)
{
    for (struct token word; (word = lexer_next(&sql)).kind != TOKEN_END;) {
        if (token_is(word, "INTO")) { /* a table and its columns are no call */
            lexer_next(&sql);
        } else if (token_is_name(word) && token_is(lexer_peek(&sql), ".") &&
                   is_alias(word, share)) {
            while (lexer_accept(&sql, "."))
                word = lexer_next(&sql);
            if (token_is_name(word) && token_is(lexer_peek(&sql), "(") &&
                !check_macro(guest, share, word, err))
                return false;
        }
    }
    return true;
}

static bool has_own_database(void)
{
    const struct database *each = workspace.databases;
    while (each && !(each->is_owner && each->attach.volume))
        each = each->hh.next;
    return each != NULL;
}

bool views_check(struct guest *guest, const struct statement *statement, struct error *err)
{
    struct lexer sql = lexer_of(statement_sql(statement), strlen(statement_sql(statement)));
    if (lexer_accept(&sql, "DROP"))
        return true;
    workspace_lock();
    bool ok = true;
    for (size_t i = 0; ok && i < guest->use_count; i++) {
        struct database *database = guest->uses[i].database;
        if (guest->uses[i].now && !database->is_owner && database->attach.volume &&
            has_own_database())
            ok = check_share(database, sql, err) && check_macros(guest, database, sql, err);
    }
    workspace_unlock();
    return ok;
}
