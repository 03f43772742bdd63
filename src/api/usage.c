/* GET /v1/usage, which has a CSV form for spreadsheets. */
#include "api/exchange.h"
#include "base/error.h"
#include "base/field.h"
#include "base/text.h"
#include "http/accept.h"

static const char *const columns[] = {"day",          "username",     "cpu_seconds",
                                      "queries",      "cache_hits",   "stored_bytes",
                                      "compute_cost", "storage_cost", "cost"};

/* The only texts are dates and user names, which need no quotes and cannot start a formula. */
static void add_cell(struct buffer *out, const json_t *value)
{
    if (json_is_string(value))
        buffer_add_text(out, json_string_value(value));
    else if (json_is_integer(value))
        buffer_printf(out, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    else
        buffer_printf(out, "%.6f", json_real_value(value));
}

static void reply_with_csv(struct exchange *exchange, const char *type, const json_t *rows)
{
    struct buffer out = {0};
    for (size_t line = 0; line <= json_array_size(rows); line++) {
        for (size_t i = 0; i < COUNT_OF(columns); i++) {
            if (line == 0)
                buffer_add_text(&out, columns[i]);
            else
                add_cell(&out, json_object_get(json_array_get(rows, line - 1), columns[i]));
            buffer_add_u8(&out, i + 1 < COUNT_OF(columns) ? ',' : '\n');
        }
    }
    http_reply(exchange->request, 200, type, out.data, out.length);
    buffer_free(&out);
}

static bool respond(struct exchange *exchange, struct error *err)
{
    static const char *const types[] = {"application/json", "text/csv; charset=utf-8"};
    json_auto_t *arguments = exchange_parse_query(exchange, err);
    if (!arguments)
        return false;
    int liked = accept_choose(http_header(exchange->request, "Accept"), types, COUNT_OF(types));
    const char *format = field_text_or(arguments, "format", liked == 1 ? "csv" : "json");
    if (!text_equal(format, "csv") && !text_equal(format, "json"))
        return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE, "format must be json or csv");

    json_t *usage = warehouse_run(exchange->warehouse, &exchange->who, exchange->route->operation,
                                  arguments, err);
    if (!usage || text_equal(format, "json"))
        return exchange_reply(exchange, usage);
    reply_with_csv(exchange, types[1], json_object_get(usage, "usage"));
    json_decref(usage);
    return true;
}

const struct endpoint usage_endpoint = {.respond = respond};
