#include "warehouse/billing.h"

#include "base/clock.h"
#include "base/text.h"
#include "config/config.h"
#include "usage/usage.h"
#include "warehouse/queries.h"

#define VIEW_ROWS       100000
#define DEFAULT_DAYS    30
#define DAYS_IN_A_MONTH 30
#define GIGABYTE        1e9

/* NULL for all of the organization's. */
static const char *only_account(const struct call *call)
{
    return role_of(call->account) >= ROLE_ADMIN ? NULL : field_text(call->account, "id");
}

static double seconds_in(const json_t *row, const char *column)
{
    return (double)field_integer(row, column) / SECOND;
}

static json_t *show_hour(const struct config *config, const json_t *row)
{
    struct error unknown;
    const struct size *size = size_find(field_text(row, "size"), &unknown);
    int64_t hour = field_integer(row, "hour");
    return json_pack("{s:s, s:s, s:s, s:s, s:s, s:s, s:o?, s:b, s:f, s:I, s:f, s:I}", "start_time",
                     clock_format(hour).text, "end_time", clock_format(hour + HOUR).text, "user_id",
                     field_text(row, "account_id"), "user_name", field_text(row, "user_name"),
                     "duckling_id", field_text(row, "duckling"), "duckling_size",
                     field_text(row, "size"), "duckling_size_multiplier",
                     size ? json_real(size_share(size, config) / config->share_standard) : NULL,
                     "is_read_scaling", field_flag(row, "read_scaling"), "uptime_seconds",
                     seconds_in(row, "uptime"), "queries",
                     (json_int_t)field_integer(row, "statements"), "cpu_seconds",
                     seconds_in(row, "cpu_time"), "cache_hits",
                     (json_int_t)field_integer(row, "cache_hits"));
}

bool billing_list_compute(struct call *call, struct error *err)
{
    struct warehouse *warehouse = call->warehouse;
    if (!queries_catch_up(warehouse, true, err))
        return false;
    struct catalog *saved = usage_borrow(warehouse->usage);
    const json_t *rows = catalog_rows(saved,
                                      "SELECT * FROM compute WHERE organization_id = $1"
                                      "  AND account_id = coalesce($2, account_id) "
                                      "ORDER BY hour DESC LIMIT $3",
                                      "ssI", field_text(call->account, "organization_id"),
                                      only_account(call), (int64_t)VIEW_ROWS);
    call->result = json_array();
    for (size_t i = 0; i < json_array_size(rows); i++)
        json_array_append_new(call->result, show_hour(warehouse->config, json_array_get(rows, i)));
    bool ok = catalog_ok(saved, err);
    catalog_return(saved);
    return ok;
}

static bool read_day(const struct call *call, const char *key, int64_t *day, struct error *err)
{
    const char *text = field_text(call->arguments, key);
    return !text || (clock_parse(text, day) && *day % DAY == 0) ||
           error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE,
                     "\"%s\" must be a date such as 2027-01-31", key);
}

static json_t *show_day(const struct config *config, const json_t *row)
{
    double cpu_seconds = seconds_in(row, "cpu_time");
    int64_t bytes = field_integer(row, "bytes");
    double compute_cost = cpu_seconds * (double)SECOND / (double)HOUR * config->price_cpu_hour;
    double storage_cost = (double)bytes / GIGABYTE * config->price_gb_month / DAYS_IN_A_MONTH;
    char day[sizeof "2027-01-31"];
    text_write(day, sizeof day, "%s", clock_format(field_integer(row, "day")).text);
    return json_pack("{s:s, s:s, s:f, s:I, s:I, s:I, s:f, s:f, s:f}", "day", day, "username",
                     field_text(row, "user_name"), "cpu_seconds", cpu_seconds, "queries",
                     (json_int_t)field_integer(row, "statements"), "cache_hits",
                     (json_int_t)field_integer(row, "cache_hits"), "stored_bytes",
                     (json_int_t)bytes, "compute_cost", compute_cost, "storage_cost", storage_cost,
                     "cost", compute_cost + storage_cost);
}

static json_t *show_days(const struct config *config, const json_t *rows)
{
    json_t *days = json_array();
    double total = 0;
    for (size_t i = 0; i < json_array_size(rows); i++) {
        json_t *day = show_day(config, json_array_get(rows, i));
        total += json_real_value(json_object_get(day, "cost"));
        json_array_append_new(days, day);
    }
    return json_pack("{s:o, s:f, s:{s:f, s:f}}", "usage", days, "total_cost", total, "rates",
                     "cpu_hour", config->price_cpu_hour, "gb_month", config->price_gb_month);
}

bool billing_get_usage(struct call *call, struct error *err)
{
    struct warehouse *warehouse = call->warehouse;
    const char *organization_id = field_text(call->account, "organization_id");
    int64_t today = clock_wall() / DAY * DAY;
    int64_t to = today;
    if (!read_day(call, "to", &to, err))
        return false;
    int64_t from = to - (DEFAULT_DAYS - 1) * DAY;
    if (!read_day(call, "from", &from, err))
        return false;
    if (from > to)
        return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE, "\"from\" is after \"to\"");
    if (to >= today) {
        if (!queries_catch_up(warehouse, true, err))
            return false;
        usage_measure_storage(warehouse->usage, organization_id);
    }

    struct catalog *saved = usage_borrow(warehouse->usage);
    const json_t *rows = catalog_rows(
        saved,
        "SELECT day, max(user_name) AS user_name, sum(cpu_time) AS cpu_time, sum(bytes) AS bytes,"
        "  sum(statements) AS statements, sum(cache_hits) AS cache_hits "
        "FROM (SELECT hour - hour % $6 AS day, account_id, user_name, cpu_time, statements,"
        "        cache_hits, 0 AS bytes"
        "      FROM compute WHERE organization_id = $1 AND hour >= $2 AND hour < $3"
        "      UNION ALL SELECT day, account_id, user_name, 0, 0, 0, bytes"
        "      FROM storage WHERE organization_id = $1 AND day >= $2 AND day < $3) AS parts "
        "WHERE account_id = coalesce($4, account_id)"
        "  AND lower(user_name) = lower(coalesce($5, user_name)) "
        "GROUP BY day, account_id ORDER BY 1, 2",
        "sIIssI", organization_id, from, to + DAY, only_account(call),
        field_text(call->arguments, "username"), DAY);
    call->result = show_days(warehouse->config, rows);
    bool ok = catalog_ok(saved, err);
    catalog_return(saved);
    return ok;
}
