#include "warehouse/queries.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/clock.h"
#include "base/text.h"
#include "cluster/cluster.h"
#include "usage/usage.h"
#include "warehouse/accounts.h"

#define VIEW_ROWS 10000

/* A connection's id, with the statement's number for its last group. */
static struct id id_of(const json_t *row)
{
    struct id id;
    text_write(id.text, sizeof id.text, "%.24s%012" PRIx64, field_text(row, "connection_id"),
               (uint64_t)field_integer(row, "number"));
    return id;
}

static const char *type_of(const char *tag)
{
    static const struct {
        const char *tag;
        const char *type;
    } types[] = {
        {"SELECT", "QUERY"}, {"FETCH", "QUERY"},  {"SHOW", "QUERY"}, {"EXPLAIN", "QUERY"},
        {"INSERT", "DML"},   {"UPDATE", "DML"},   {"DELETE", "DML"}, {"MERGE", "DML"},
        {"COPY", "DML"},     {"TRUNCATE", "DML"}, {"CREATE", "DDL"}, {"ALTER", "DDL"},
        {"DROP", "DDL"},
    };
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (text_after(tag, types[i].tag))
            return types[i].type;
    }
    return *tag ? "OTHER" : NULL;
}

static json_t *text_or_null(const json_t *row, const char *column)
{
    const char *text = field_text_or(row, column, "");
    return *text ? json_string(text) : json_null();
}

static json_t *seconds(int64_t duration)
{
    return json_real((double)duration / SECOND);
}

static json_t *show_query(const json_t *row)
{
    int64_t started_at = field_integer(row, "started_at");
    int64_t elapsed = field_integer(row, "elapsed");
    int64_t waited = MIN(field_integer(row, "waited"), elapsed);
    char size[16];
    text_write(size, sizeof size, "%s", field_text(row, "size"));
    size[0] = (char)toupper((unsigned char)size[0]);

    const struct {
        const char *name;
        json_t *value;
    } columns[] = {
        {"query_id", json_string(id_of(row).text)},
        {"query_text", json_string(field_text(row, "sql"))},
        {"start_time", json_string(clock_format(started_at).text)},
        {"end_time", field_flag(row, "is_running")
                         ? json_null()
                         : json_string(clock_format(started_at + elapsed).text)},
        {"execution_time", seconds(elapsed - waited)},
        {"wait_time", seconds(waited)},
        {"total_elapsed_time", seconds(elapsed)},
        {"error_message", text_or_null(row, "message")},
        {"error_type", text_or_null(row, "sqlstate")},
        {"user_agent", text_or_null(row, "application")},
        {"user_name", text_or_null(row, "user_name")},
        {"query_nr", json_integer(field_integer(row, "number"))},
        {"connection_id", text_or_null(row, "connection_id")},
        {"instance_type", json_string(size)},
        {"query_type", json_pack("s?", type_of(field_text_or(row, "tag", "")))},
        {"bytes_uploaded", json_integer(field_integer(row, "bytes_in"))},
        {"bytes_downloaded", json_integer(field_integer(row, "bytes_out"))},
        {"duckling_id", text_or_null(row, "duckling")},
        {"session_name", text_or_null(row, "session_name")},
        {"cpu_time", seconds(field_integer(row, "cpu_time"))},
        {"cache_hit", json_boolean(field_flag(row, "cache_hit"))},
        {"pid", json_integer(field_integer(row, "process_id"))},
    };
    json_t *shown = json_object();
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        json_object_set_new(shown, columns[i].name, columns[i].value);
    return shown;
}

/* The account's row, if the caller may see its statements. */
static const json_t *find_visible(struct call *call, const char *account_id)
{
    const json_t *account =
        catalog_row(call->catalog, "SELECT * FROM accounts WHERE id = $1 AND organization_id = $2",
                    "ss", account_id, field_text(call->account, "organization_id"));
    bool sees = account && (call_is_by(call, account) || role_of(call->account) >= ROLE_ADMIN);
    return sees ? account : NULL;
}

/* What other nodes ask */

/* Those of one account, or without `account_id` of the organization. */
static bool list_running_here(void *context, struct visit *visit, struct error *err)
{
    struct warehouse *warehouse = context;
    const json_t *request = visit->request->body;
    struct catalog *catalog = catalog_borrow(warehouse->catalogs);
    json_auto_t *all = usage_running(warehouse->usage);
    json_auto_t *wanted = json_object(); /* by account */
    json_t *rows = json_array();
    size_t i;
    json_t *row;
    json_array_foreach (all, i, row) {
        const char *id = field_text(row, "account_id");
        if (!text_equal(field_text_or(request, "account_id", id), id))
            continue;
        if (!json_object_get(wanted, id))
            json_object_set_new(
                wanted, id,
                json_boolean(catalog_row(
                    catalog, "SELECT 1 FROM accounts WHERE id = $1 AND organization_id = $2", "ss",
                    id, field_text(request, "organization_id"))));
        if (field_flag(wanted, id))
            json_array_append(rows, row);
    }
    visit->reply = message_pack("{s:o}", "rows", rows);
    bool ok = catalog_ok(catalog, err);
    catalog_return(catalog);
    return ok;
}

static bool cancel_here(void *context, struct visit *visit, struct error *err UNUSED)
{
    const struct warehouse *warehouse = context;
    usage_cancel(warehouse->usage, visit->request->body);
    return true;
}

static bool save_here(void *context, struct visit *visit, struct error *err UNUSED)
{
    const struct warehouse *warehouse = context;
    usage_save(warehouse->usage, warehouse->flocks, field_flag(visit->request->body, "exact"));
    return true;
}

void queries_serve(struct warehouse *warehouse)
{
    cluster_serve(warehouse->cluster, "list_running", list_running_here, warehouse);
    cluster_serve(warehouse->cluster, "cancel_query", cancel_here, warehouse);
    cluster_serve(warehouse->cluster, "save_usage", save_here, warehouse);
}

bool queries_catch_up(struct warehouse *warehouse, bool exact, struct error *err)
{
    json_auto_t *request = json_pack("{s:b}", "exact", exact);
    json_auto_t *answers = cluster_run_everywhere(warehouse->cluster, "save_usage", save_here,
                                                  warehouse, request, err);
    return answers != NULL;
}

/* Operations */

/* The caller owns the rows, which are NULL after a failure. */
static json_t *visible_running(struct call *call, struct error *err)
{
    json_auto_t *request =
        json_pack("{s:s, s:s*}", "organization_id", field_text(call->account, "organization_id"),
                  "account_id",
                  role_of(call->account) >= ROLE_ADMIN ? NULL : field_text(call->account, "id"));
    json_auto_t *answers = cluster_run_everywhere(call->warehouse->cluster, "list_running",
                                                  list_running_here, call->warehouse, request, err);
    json_t *rows = answers ? json_array() : NULL;
    const char *node;
    const json_t *answer;
    json_object_foreach (answers, node, answer)
        json_array_extend(rows, json_object_get(answer, "rows"));
    return rows;
}

struct search {
    const json_t *account; /* NULL for the whole organization */
    int64_t before;        /* the start and then the connection of the last row so far */
    const char *before_connection;
    int64_t limit;
};

static json_t *find_ended(struct call *call, const struct search *search, struct error *err)
{
    if (!queries_catch_up(call->warehouse, false, err))
        return NULL;
    const char *sql = "SELECT * FROM queries WHERE organization_id = $1 AND started_at <= $2"
                      "  AND (started_at < $2 OR connection_id < $3) "
                      "ORDER BY started_at DESC, connection_id DESC LIMIT $4";
    const char *key = field_text(call->account, "organization_id");
    if (search->account) {
        sql = "SELECT * FROM queries WHERE account_id = $1 AND started_at <= $2"
              "  AND (started_at < $2 OR connection_id < $3) "
              "ORDER BY started_at DESC, connection_id DESC LIMIT $4";
        key = field_text(search->account, "id");
    }
    struct catalog *saved = usage_borrow(call->warehouse->usage);
    json_t *rows = catalog_rows(saved, sql, "sIsI", key, search->before, search->before_connection,
                                search->limit);
    rows = catalog_ok(saved, err) ? json_incref(rows) : NULL;
    catalog_return(saved);
    return rows;
}

static struct search newest(const struct call *call, int64_t limit)
{
    return (struct search){role_of(call->account) >= ROLE_ADMIN ? NULL : call->account, INT64_MAX,
                           "", limit};
}

/* The running ones are read first, so that one that ends meanwhile is not missed. */
bool queries_list(struct call *call, struct error *err)
{
    json_auto_t *running = visible_running(call, err);
    if (!running)
        return false;
    struct search search = newest(call, VIEW_ROWS);
    json_auto_t *ended = find_ended(call, &search, err);
    if (!ended)
        return false;
    json_auto_t *by_id = json_object();
    json_array_extend(running, ended);
    size_t i;
    json_t *row;
    json_array_foreach (running, i, row)
        json_object_set(by_id, id_of(row).text, row);

    call->result = json_array();
    const char *id;
    json_object_foreach (by_id, id, row)
        json_array_append_new(call->result, show_query(row));
    return true;
}

/* A page token is a time, an underscore and a connection's id. */
static bool read_page_token(const char *token, struct search *search, struct error *err)
{
    char *end;
    search->before = strtoll(token, &end, 10);
    search->before_connection = end + (*end == '_');
    return id_parse(search->before_connection).text[0] ||
           error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE, "invalid page_token");
}

bool queries_page(struct call *call, struct error *err)
{
    const char *username = field_text(call->arguments, "username");
    const char *token = field_text(call->arguments, "page_token");
    int64_t size;
    if (!call_page_size(call, &size, err))
        return false;
    struct search search = newest(call, size + 1);
    if ((token && !read_page_token(token, &search, err)) ||
        (username && !(search.account = accounts_find(call, username, err))))
        return false;
    if (username && !find_visible(call, field_text(search.account, "id")))
        return deny(err, "only an admin can see another user's queries");

    json_auto_t *rows = find_ended(call, &search, err);
    if (!rows)
        return false;
    json_t *next = NULL;
    if (json_array_remove(rows, (size_t)size) == 0) {
        const json_t *last = json_array_get(rows, (size_t)size - 1);
        next = json_sprintf("%" PRId64 "_%s", field_integer(last, "started_at"),
                            field_text(last, "connection_id"));
    }
    call->result =
        json_pack("{s:o, s:o?}", "queries", show_rows(rows, show_query), "next_page_token", next);
    return true;
}

bool queries_list_running(struct call *call, struct error *err)
{
    json_auto_t *running = visible_running(call, err);
    if (!running)
        return false;
    call->result = json_pack("{s:o}", "queries", show_rows(running, show_query));
    return true;
}

bool queries_cancel(struct call *call, struct error *err)
{
    const char *id;
    if (!call_unpack(call, err, "{s:s !}", "id", &id))
        return false;
    json_auto_t *running = visible_running(call, err);
    if (!running)
        return false;
    size_t i;
    const json_t *row;
    json_array_foreach (running, i, row) {
        if (!text_equal(id_of(row).text, id))
            continue;
        json_auto_t *answers = cluster_run_everywhere(call->warehouse->cluster, "cancel_query",
                                                      cancel_here, call->warehouse, row, err);
        call->result = show_query(row);
        return answers != NULL;
    }
    return error_set(err, SQLSTATE_UNDEFINED_OBJECT, "query \"%s\" is not running", id);
}

/* Another's session is reported as one that does not exist. */
bool queries_cancel_backend(struct call *call, struct error *err)
{
    int number;
    if (!call_unpack(call, err, "{s:i !}", "pid", &number))
        return false;
    struct id account_id = flocks_account_of(call->warehouse->flocks, number);
    bool found = find_visible(call, account_id.text) != NULL;
    if (found)
        flocks_cancel(call->warehouse->flocks, number, NULL);
    call->result = json_pack("{s:b}", "found", found);
    return true;
}
