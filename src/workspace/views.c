/* DuckDB resolves the names in a view when it is read. So a shared view over a table that has been
 * dropped, or that is in another of the owner's databases, would quietly read the reader's table of
 * that name. Here a view that a statement names is first bound apart from the reader's session.
 *
 * A macro's names resolve on the reader's search path, so here each of its tables is looked up. */
#include <ctype.h>

#include "base/field.h"
#include "base/text.h"
#include "workspace/contents.h"
#include "workspace/state.h"

static char *lowercase(char *text)
{
    for (char *letter = text; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    return text;
}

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
        char *key = lowercase(text_copy(field_text(view, "name")));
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
    const char *name = json_string_value(json_array_get(plan_path(node, "function_data"), 0));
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
    char *key = lowercase(token_value(word));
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
static bool check_macro(struct guest *guest, struct database *share, struct token name,
                        struct error *err)
{
    int64_t hold = share->attach.hold;
    if (share->macros_hold != hold) {
        workspace_unlock();
        struct connection *connection = connect_apart(err);
        json_t *index = connection ? contents_macro_tables(connection, share->alias, err) : NULL;
        connection_close(connection);
        workspace_lock();
        if (!index)
            return false;
        json_decref(share->macro_tables);
        share->macro_tables = index;
        share->macros_hold = hold;
    }

    char *key = lowercase(token_value(name));
    json_auto_t *tables = json_incref(json_object_get(share->macro_tables, key));
    struct reach reach = {.share = share};
    for (size_t i = 0; i < json_array_size(tables); i++) {
        const char *path = json_string_value(json_array_get(tables, i));
        json_auto_t *plan = NULL;
        struct error left_to_the_call;
        workspace_unlock();
        bool found = plan_reading(guest->connection, path, &plan, &left_to_the_call);
        workspace_lock();
        if (found)
            plan_walk(plan, note_scan, &reach);
    }
    bool ok = check_reach(&reach, "macro", key, err) ||
              error_hint(err, "A macro finds its tables on your search path. USE the share first.");
    free(key);
    return ok;
}

static bool is_alias(struct token word, const struct database *share)
{
    char *name = token_value(word);
    bool same = sources_find(name, strlen(name)) == share;
    free(name);
    return same;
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
