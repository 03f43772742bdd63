#include "session/reach.h"

#include <string.h>

#include "base/field.h"
#include "cache/purity.h"
#include "session/definitions.h"

#define MOST_DEPTH 100 /* of views within views */

struct search {
    struct guest *guest;
    struct reach *reach;
    json_t *definitions[REACH_MOST_DATABASES];
    size_t loaded;    /* how many of the editions have their definitions here */
    json_t *followed; /* names */
    int depth;
    bool reads_table;
};

static bool add_database(struct search *search, const char *name)
{
    struct reach *reach = search->reach;
    for (size_t i = 0; i < reach->count; i++) {
        if (strcasecmp(reach->editions[i].alias, name) == 0)
            return true;
    }
    struct edition edition;
    enum edition_search found = guest_find_edition(search->guest, name, &edition);
    if (found != EDITION_FOUND || reach->count == REACH_MOST_DATABASES)
        return found == EDITION_NO_SUCH_DATABASE;
    reach->editions[reach->count++] = edition;
    reach->has_writable |= edition.writable;
    reach->has_elders |= edition.has_elders;
    return true;
}

static bool note_path_entry(void *search, const struct mention *mention)
{
    return add_database(search, mention->name);
}

static bool note_database(void *search, const struct mention *mention)
{
    return !mention->qualifies || add_database(search, mention->name);
}

static bool judge(void *context, const struct mention *mention);

static bool follow(struct search *search, const json_t *entry)
{
    bool pure = ++search->depth <= MOST_DEPTH;
    size_t i;
    const json_t *sql;
    json_array_foreach (json_object_get(entry, "sql"), i, sql)
        pure = pure && purity_scan(lexer_of(json_string_value(sql), json_string_length(sql)), judge,
                                   search);
    search->depth--;
    return pure;
}

static bool judge(void *context, const struct mention *mention)
{
    struct search *search = context;
    bool is_new = !json_object_get(search->followed, mention->name);
    bool is_macro = false;
    for (size_t i = 0; i < search->loaded; i++) {
        const json_t *entry = json_object_get(search->definitions[i], mention->name);
        if (!entry)
            continue;
        is_macro |= field_flag(entry, "macro");
        search->reads_table |= field_flag(entry, "table");
        if (field_flag(entry, "table") && search->reach->editions[i].writable)
            return false;
        json_object_set_new_nocheck(search->followed, mention->name, json_true());
        if (is_new && !follow(search, entry))
            return false;
    }
    return (is_macro || !mention->unknown_call) && note_database(search, mention);
}

static bool has_snapshot(const struct reach *reach)
{
    for (size_t i = 0; i < reach->count; i++) {
        if (!reach->editions[i].writable && !reach->editions[i].blank)
            return true;
    }
    return false;
}

/* A view may name another database, in which the earlier words must then be looked up too. */
static bool explore(struct search *search, struct lexer sql)
{
    while (search->loaded < search->reach->count) {
        for (; search->loaded < search->reach->count; search->loaded++) {
            const struct edition *edition = &search->reach->editions[search->loaded];
            if (!(search->definitions[search->loaded] = definitions_of(search->guest, edition)))
                return false;
        }
        json_object_clear(search->followed);
        if (!judge(search, &(struct mention){.name = DEFINITIONS_UNNAMED}) ||
            !purity_scan(sql, judge, search))
            return false;
    }
    return search->reads_table;
}

bool reach_find(struct guest *guest, struct lexer sql, const char *search_path, struct reach *reach)
{
    reach->count = 0;
    reach->has_writable = reach->has_elders = false;
    struct search search = {.guest = guest, .reach = reach, .followed = json_object()};

    /* The words alone turn most queries away, before any definition is needed. A writer's query
     * that reaches a share only through a view of its own is among them. */
    bool ok = purity_scan(lexer_of(search_path, strlen(search_path)), note_path_entry, &search) &&
              reach->count > 0 && purity_scan(sql, note_database, &search) &&
              (has_snapshot(reach) || !reach->has_writable) && explore(&search, sql);

    for (size_t i = 0; i < search.loaded; i++)
        json_decref(search.definitions[i]);
    json_decref(search.followed);
    return ok;
}
