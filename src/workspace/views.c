/* DuckDB resolves the names in a view when it is read. So a shared view over a table that has been
 * dropped, or that is in another of the owner's databases, would quietly read the reader's table of
 * that name. Here a view that a statement names is first bound apart from the reader's session. */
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

/* Unlocks. */
static bool check_view(const json_t *view, struct reach *reach, struct error *err)
{
    char *sql = text_format("FROM %s", field_text(view, "path"));
    json_auto_t *plan = NULL;
    workspace_unlock();
    struct connection *connection = connect_apart(err);
    struct statement *query =
        connection ? statement_parse(connection, sql, strlen(sql), err) : NULL;
    bool ok = query && statement_plan(query, NULL, &plan, err);
    statement_free(query);
    connection_close(connection);
    free(sql);
    workspace_lock();

    err->position = 0;
    plan_walk(plan, note_scan, reach);
    return ok && (!reach->own ||
                  error_set(err, SQLSTATE_UNDEFINED_TABLE,
                            "view \"%s\" of share \"%s\" reads database \"%s\", which is not part "
                            "of the share",
                            field_text(view, "name"), reach->share->alias, reach->own->alias));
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
            ok = check_share(database, sql, err);
    }
    workspace_unlock();
    return ok;
}
