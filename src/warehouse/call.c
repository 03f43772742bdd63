#include "warehouse/call.h"

#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"

#define USUAL_PAGE       100
#define LARGEST_PAGE     1000
#define REMARK_MAX_BYTES 1024

enum role role_of(const json_t *account)
{
    const char *role = field_text(account, "role");
    if (text_equal(role, "admin"))
        return field_flag(account, "is_operator") ? ROLE_OPERATOR : ROLE_ADMIN;
    return text_equal(role, "builder") ? ROLE_BUILDER : ROLE_EXPLORER;
}

bool call_is_by(const struct call *call, const json_t *account)
{
    return text_equal(field_text(account, "id"), call->scope->account_id.text);
}

void principal_name(struct principal *who, const json_t *account)
{
    who->organization_id = field_id(account, "organization_id");
    text_write(who->name, sizeof who->name, "%s", field_text_or(account, "name", ""));
}

bool call_unpack(struct call *call, struct error *err, const char *format, ...)
{
    json_error_t problem;
    va_list fields;
    va_start(fields, format);
    int status = json_vunpack_ex(call->arguments, &problem, 0, format, fields);
    va_end(fields);
    return status == 0 ||
           error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE, "invalid request: %s", problem.text);
}

bool call_page_size(const struct call *call, int64_t *size, struct error *err)
{
    const char *limit = field_text(call->arguments, "limit");
    *size = USUAL_PAGE;
    return !limit || (text_to_integer(limit, size) && *size >= 1 && *size <= LARGEST_PAGE) ||
           error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE, "limit must be from 1 to %d",
                     LARGEST_PAGE);
}

const char *end_page(json_t *entries, int64_t size)
{
    if (json_array_remove(entries, (size_t)size) != 0)
        return NULL;
    return field_text(json_array_get(entries, (size_t)size - 1), "id");
}

bool read_ttl(const json_t *ttl, int64_t longest, int64_t *expires_at, struct error *err)
{
    if (!ttl || json_is_null(ttl))
        return true;
    json_int_t seconds = json_integer_value(ttl);
    if (seconds < 1 || seconds > longest / SECOND)
        return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE,
                         "ttl must be a number of seconds from 1 to %" PRId64, longest / SECOND);
    *expires_at = clock_wall() + seconds * SECOND;
    return true;
}

bool check_name(const char *kind, const char *name, struct error *err)
{
    if (!name || !*name)
        return error_set(err, SQLSTATE_INVALID_NAME, "%s name cannot be empty", kind);
    if (strlen(name) > NAME_MAX_BYTES)
        return error_set(err, SQLSTATE_NAME_TOO_LONG, "%s name cannot be longer than %d bytes",
                         kind, NAME_MAX_BYTES);
    return true;
}

bool check_remark(const char *field, const char *text, struct error *err)
{
    return !text || strlen(text) <= REMARK_MAX_BYTES ||
           error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE, "%s cannot be longer than %d bytes",
                     field, REMARK_MAX_BYTES);
}

bool deny(struct error *err, const char *reason)
{
    return error_set(err, SQLSTATE_INSUFFICIENT_PRIVILEGE, "permission denied: %s", reason);
}

json_t *parse_column(const json_t *row, const char *column)
{
    const char *text = field_text(row, column);
    return text ? json_loads(text, 0, NULL) : NULL;
}

json_t *show_time(const json_t *row, const char *column)
{
    return field_is_set(row, column) ? json_string(clock_format(field_integer(row, column)).text)
                                     : json_null();
}

json_t *show_rows(const json_t *rows, json_t *(*show)(const json_t *row))
{
    json_t *shown = json_array();
    size_t i;
    const json_t *row;
    json_array_foreach (rows, i, row)
        json_array_append_new(shown, show(row));
    return shown;
}
